"""What `pitap top` gets from the daemon, and prints with `--json`."""

import msgspec

from pitap.features.insight.evidence import Finding
from pitap.features.insight.tally import Summary
from pitap.features.quota.forecast import Forecast
from pitap.store.tables.sessions import ListedSession
from pitap.wire.turn import Turn


class InFlight(msgspec.Struct):
    """A turn whose answer is still coming."""

    seconds: float
    ttft_ms: float | None
    # Estimated from the text so far.
    tokens: int


class LiveSession(msgspec.Struct):
    """A running session, with its tier."""

    session: str
    model: str | None
    login: str | None
    tier: str
    source: str
    active: bool
    # Why the tier is inactive.
    reason: str | None
    project: str | None
    last_seen: float
    in_flight: InFlight | None


class QuotaWindow(msgspec.Struct):
    """One window of the Codex quota."""

    label: str
    # In percent.
    left: float
    seconds: float | None
    reset_at: float | None
    read_at: float
    # When each reading was taken, and what was left.
    points: list[tuple[float, float]]
    forecast: Forecast | None


class RecentTurn(msgspec.Struct):
    """A turn, with whatever `pitap why` would find wrong with it."""

    turn: Turn
    tier: str | None
    problems: list[Finding]


class History(msgspec.Struct):
    """The part of a snapshot that changes only when a turn ends."""

    version: str
    # The latest first.
    turns: list[RecentTurn]
    today: Summary


class Snapshot(msgspec.Struct):
    """The state of everything at one moment."""

    now: float
    daemon: bool
    tier: str
    price_notes: dict[str, str]
    budget: list[str]
    sessions: list[LiveSession]
    # The same sessions with their names and origins.
    running: list[ListedSession]
    windows: list[QuotaWindow]
    # None if the caller already has it.
    history: History | None
