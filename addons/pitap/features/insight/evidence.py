"""What a diagnosis goes by."""

from dataclasses import dataclass, field

from pitap.wire.turn import Turn


@dataclass
class Difference:
    # Of `instructions`, `tools`, `text` and `history`.
    changed: list[str] = field(default_factory=list)
    history_known: bool = True
    # The first item that differs, counted from 1 in the later request, and what used to be there.
    item: int | None = None
    item_kind: str | None = None
    items_before: int | None = None
    items_now: int | None = None


@dataclass
class Evidence:
    """What was noted of a turn's request while its text was at hand."""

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


@dataclass
class Context:
    """A turn among its neighbours in the session."""

    turn: Turn
    evidence: Evidence | None = None
    # The last request before it that reported its tokens.
    baseline: Turn | None = None
    before: Turn | None = None
    after: Turn | None = None
