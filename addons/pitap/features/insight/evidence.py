"""What a diagnosis goes by, and what it finds."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pitap.features.context.difference import Difference
from pitap.wire.turn import Turn


@dataclass
class Evidence:
    """What was noted of a turn while its texts were at hand."""

    # A request beside the conversation, such as pi's summary for compaction.
    aside: bool = False
    # The request it was compared with, and the result.
    previous_id: int | None = None
    difference: Difference | None = None
    # Whether that request had another `prompt_cache_key`.
    new_cache_key: bool = False
    # The effort that the history's items set, which beats the one that the request states.
    effort: str | None = None
    # The dollars that a million tokens would have cost less if they had been read from the cache, at the
    # prices of the time: tokens written to the cache, and other input.
    savings: tuple[float, float] | None = None
    # When the service said that a rejected request could be made again.
    retry_at: float | None = None
    # The service's own code for the cause of a miss, where it was asked.
    reported_cause: str | None = None


@dataclass
class Context:
    """A turn among its neighbours in the session."""

    turn: Turn
    evidence: Evidence | None = None
    # The last request before it that reported its tokens.
    baseline: Turn | None = None
    before: Turn | None = None
    after: Turn | None = None


@dataclass(frozen=True)
class Finding:
    """One thing to say of a turn."""

    topic: Literal["outcome", "transport", "model", "cache"]
    # A fixed word for scripts.
    cause: str
    text: str
    problem: bool = True
    details: dict[str, Any] = field(default_factory=dict)
    # What to do about it.
    advice: str | None = None
