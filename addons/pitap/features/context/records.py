"""What is kept of a session. Every text in these records is already redacted."""

import json
from typing import Any, Literal

from msgspec import Struct

from pitap.wire import content
from pitap.wire.content import Kind
from pitap.wire.turn import Change, Turn

Category = Literal[
    "instructions",
    "project_files",
    "skills",
    "tools",
    "messages",
    "reasoning",
    "images",
    "tool_calls",
    "tool_results",
    "other",
]


class Part(Struct, frozen=True, gc=False):
    """A piece of an item that has a size of its own, such as one tool or one AGENTS.md."""

    category: Category
    name: str
    # Tokens, from the length alone.
    estimate: int
    # Equal for parts with the same redacted content.
    checksum: int


class Item(Struct, gc=False, omit_defaults=True):
    """One item of input or output. It is stored once, however many requests carry it."""

    # Its index in the transcript.
    id: int
    kind: Kind
    # As the wire names it, such as `function_call` or `user message`.
    type: str
    # Equal for items with the same redacted content, however a client spells them.
    digest: str
    parts: list[Part]
    # Of a message.
    role: str | None = None
    # Of a call, and of its result.
    tool: str | None = None
    call_id: str | None = None
    # A line for people, such as `bash: cat server.log`.
    label: str = ""
    # What a `configuration_update` sets.
    effort: str | None = None
    # None once it has been dropped to stay within the memory limit.
    json: str | None = None

    @property
    def value(self) -> Any:
        """The parsed JSON, or None if it has been dropped."""
        return None if self.json is None else json.loads(self.json)

    @property
    def text(self) -> str:
        """What a person reads: a message, a reasoning summary, a call's arguments, a result or a schema."""
        return "" if self.json is None else content.text_of(self.value)

    @property
    def images(self) -> list[str]:
        """The URL of each picture, which is usually a `data:` URL."""
        return content.images_of(self.value)


class RecordedRequest(Struct, omit_defaults=True):
    """One turn of a session. `Transcript.items_of` gives its whole context."""

    # Its index in the transcript. `turn.id` is the number that people see, and is None while in flight.
    index: int
    turn: Turn
    # The context is the first `kept` items of request `base` and then those in `added`.
    base: int | None = None
    kept: int = 0
    added: list[int] = []
    # How many items at the start stand for the top-level fields `tools` and `instructions`.
    head: int = 0
    # False if it continues a response that pitap did not see, so that earlier items are missing.
    whole: bool = True
    # True beside the conversation, as for pi's summary for compaction.
    aside: bool = False
    # The last request before it, in its conversation, that reported its tokens.
    previous: int | None = None
    # The effort that the history sets. pi adds an item for that, and leaves `reasoning.effort` as it was.
    effort: str | None = None
    # The other top-level fields, as JSON text.
    fields: dict[str, str] = {}
    # What pitap edited, and why it left something as it was.
    changes: list[Change] = []
    notes: list[str] = []
    url: str = ""
    # Lines of `name: value`.
    request_headers: str = ""
    response_headers: str = ""
    # The rest is filled in at the end of the turn.
    ended: bool = False
    response_id: str | None = None
    answer: list[int] = []
    # What the service said of a failure.
    error: str | None = None
    # Dollars for a million input tokens: read from the cache, written to it, and neither.
    rates: tuple[float, float, float] | None = None
    output_rate: float | None = None

    @property
    def cache_key(self) -> str | None:
        """Tells apart the conversations of one session."""
        return self.fields.get("prompt_cache_key")

    @property
    def length(self) -> int:
        """How many items the context has."""
        return self.kept + len(self.added)


class Cursor(Struct, frozen=True):
    """How much of a transcript a reader has for good."""

    # Changes when a transcript starts afresh.
    epoch: str = ""
    items: int = 0
    requests: int = 0


class Streaming(Struct):
    """The answer so far of a turn in flight. Its items have the id -1."""

    request: int
    items: list[Item]


class Update(Struct):
    """What is new in a session since a cursor. A request is sent again until it has ended."""

    session: str
    cursor: Cursor
    items: list[Item] = []
    requests: list[RecordedRequest] = []
    streaming: list[Streaming] = []
