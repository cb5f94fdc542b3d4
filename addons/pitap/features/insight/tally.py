"""The totals and percentiles of a group of turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(slots=True)
class Sums:
    """The figures that add up. None means that no turn of the group reported one."""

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
    # Points of a quota window.
    quota_percent: float | None = None
    # Those of `unpriced` that are not a subscription's tool calls, for which nobody is billed.
    unpriced_turns: int = 0
    # The part of the cost that passed through pitap with an API key.
    billed_usd: float | None = None
    cache_misses: int = 0
    # What those misses cost beyond hits.
    wasted_tokens: int | None = None
    wasted_usd: float | None = None
    # What was uploaded, and how much less that is than by pi's own transport.
    sent_bytes: int | None = None
    saved_bytes: int | None = None
    imported_turns: int = 0
    # Those of the imported turns that did not go to OpenAI.
    other_provider_turns: int = 0


@dataclass(slots=True)
class Summary(Sums):
    """Every figure of a group, as reports show them."""

    cache_hit_rate: float | None = None
    ttft_ms_median: float | None = None
    ttft_ms_p95: float | None = None
    tokens_per_second_median: float | None = None
    tokens_per_second_p95: float | None = None


SUMS = [member.name for member in fields(Sums)]


@dataclass(slots=True)
class Tally(Sums):
    """A group's sums, with the timings that its percentiles come from."""

    ttfts_ms: list[float] = field(default_factory=list)
    speeds: list[float] = field(default_factory=list)

    def add(self, other: Tally) -> None:
        for name in SUMS:
            theirs = getattr(other, name)
            if theirs is not None:
                setattr(self, name, (getattr(self, name) or 0) + theirs)
        self.ttfts_ms += other.ttfts_ms
        self.speeds += other.speeds

    def summary(self) -> Summary:
        self.ttfts_ms.sort()
        self.speeds.sort()
        figures: dict[str, Any] = {name: getattr(self, name) for name in SUMS} | {
            "ttft_ms_median": percentile(self.ttfts_ms, 0.5),
            "ttft_ms_p95": percentile(self.ttfts_ms, 0.95),
            "tokens_per_second_median": percentile(self.speeds, 0.5),
            "tokens_per_second_p95": percentile(self.speeds, 0.95),
        }
        if self.input_tokens and self.cached_tokens is not None:
            figures["cache_hit_rate"] = self.cached_tokens / self.input_tokens
        return Summary(**{name: round(value, 6) for name, value in figures.items() if value is not None})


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
    below = ordered[int(index)]
    above = ordered[min(int(index) + 1, len(ordered) - 1)]
    return below + (above - below) * rest
