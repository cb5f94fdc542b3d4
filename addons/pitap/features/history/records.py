"""What is taken from a session file: numbers and names, never the text of a message."""

import hashlib
from datetime import datetime
from typing import Annotated

import msgspec

from pitap.store.tables.sessions import Particulars
from pitap.wire.hosts import Login
from pitap.wire.turn import Outcome

# Files are written by JavaScript, in which every number is a float. These bounds keep sums within SQLite's.
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e11)]
Name = Annotated[str, msgspec.Meta(max_length=4096)]

# The years 2001 to 2286.
_PLAUSIBLE_SECONDS = range(10**9, 10**10)


class ImportedTurn(msgspec.Struct, kw_only=True, gc=False):
    """A row of `imported_turns`. The fields mean what they do in `wire.turn.Turn`."""

    key: int
    started_at: float
    kind: str = "turn"
    session: str
    project: str | None
    client: str
    provider: str | None
    login: Login | None
    model: str | None
    effort: str | None
    tier_sent: str | None = None
    outcome: Outcome = "completed"
    input_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    output_tokens: int
    reasoning_tokens: int | None
    cost_usd: float | None = None
    cost_is_equivalent: bool
    prompt_at: float | None
    is_compaction: bool = False


class SessionFile(msgspec.Struct, kw_only=True):
    """What a reader has to remember of a file, to go on where it stopped."""

    session: str
    project: str | None = None
    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    # When the current prompt's first turn started. None until it has one.
    prompt_at: float | None = None
    name: str | None = None
    parent: str | None = None
    forked_from: str | None = None

    @property
    def particulars(self) -> Particulars:
        return Particulars(self.name, self.parent, self.forked_from)

    def prompt_of(self, started_at: float) -> float:
        """The prompt that a turn of this time serves."""
        if self.prompt_at is None:
            self.prompt_at = started_at
        return self.prompt_at


def key_of(*facts: object) -> int:
    """A number that is the same for every copy of a turn."""
    digest = hashlib.blake2b(msgspec.msgpack.encode(facts), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def is_openai(provider: str | None) -> bool:
    return provider is None or provider.startswith("openai")


def model_name(provider: str | None, model: str | None) -> str | None:
    """Another provider's model is marked with that provider."""
    if model and not is_openai(provider):
        return f"{provider}/{model}"
    return model


def seconds_of(moment: str | float) -> float:
    """The time in an ISO 8601 text or a number of milliseconds. Raises ValueError."""
    if isinstance(moment, str):
        seconds = datetime.fromisoformat(moment).timestamp()
    else:
        seconds = moment / 1000
    if int(seconds) not in _PLAUSIBLE_SECONDS:
        raise ValueError("no plausible time")
    return seconds
