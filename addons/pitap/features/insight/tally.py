"""The totals and percentiles of a group of turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(slots=True)
class Tally:
    """None means that no turn of the group reported the figure."""

    turns: int = 0
    # Prewarms and tool calls: they have a cost, but no speed.
    other_calls: int = 0
    failed: int = 0
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    # The part of the cost that is a subscription's use at API prices, and that nobody was billed.
    equivalent_usd: float | None = None
    # The part of the cost that is estimated, for turns that reported no usage.
    estimated_usd: float | None = None
    # Answered, but with no known price.
    unpriced: int = 0
    # What was uploaded, and how much less that is than by pi's own transport.
    sent_bytes: int | None = None
    saved_bytes: int | None = None
    # Points of a quota window.
    quota_percent: float | None = None
    ttfts_ms: list[float] = field(default_factory=list)
    speeds: list[float] = field(default_factory=list)

    def add(self, other: Tally) -> None:
        for name in _FIGURES:
            if (theirs := getattr(other, name)) is not None:
                setattr(self, name, (getattr(self, name) or 0) + theirs)
        self.ttfts_ms += other.ttfts_ms
        self.speeds += other.speeds

    def summary(self) -> dict[str, Any]:
        self.ttfts_ms.sort()
        self.speeds.sort()
        hit_rate = None
        if self.input_tokens and self.cached_tokens is not None:
            hit_rate = self.cached_tokens / self.input_tokens
        figures = {name: getattr(self, name) for name in _FIGURES} | {
            "cache_hit_rate": hit_rate,
            "ttft_ms_median": percentile(self.ttfts_ms, 0.5),
            "ttft_ms_p95": percentile(self.ttfts_ms, 0.95),
            "tokens_per_second_median": percentile(self.speeds, 0.5),
            "tokens_per_second_p95": percentile(self.speeds, 0.95),
        }
        return {name: None if value is None else round(value, 6) for name, value in figures.items()}


_FIGURES = [member.name for member in fields(Tally) if member.name not in ("ttfts_ms", "speeds")]


def total(tallies: Iterable[Tally]) -> Tally:
    whole = Tally()
    for tally in tallies:
        whole.add(tally)
    return whole


def percentile(ordered: Sequence[float], fraction: float) -> float | None:
    """Interpolated between neighbours, as a spreadsheet's PERCENTILE is."""
    if not ordered:
        return None
    index, rest = divmod((len(ordered) - 1) * fraction, 1)
    below, above = ordered[int(index)], ordered[min(int(index) + 1, len(ordered) - 1)]
    return below + (above - below) * rest
