"""The geometry of the page's pictures. Across a picture it is in percent, so that it fits any window."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, batched, groupby

from pitap.features.context.breakdown import CATEGORY_NAMES, Breakdown
from pitap.features.context.records import Category
from pitap.features.inspector.rows import TurnRow

_MOST_BARS = 160
_FEWEST_SLOTS = 28
# The map is laid out for this width, as a multiple of its height.
_MAP_ASPECT = 3.0
# Smaller entries share one tile in their category.
_SMALLEST_TILE = 0.004


@dataclass
class Timeline:
    """A bar for each turn, or for the most telling of each few."""

    turns: list[TurnRow]
    turns_per_bar: int
    # Of one bar with its gap.
    width: float
    # The value at the top of each scale.
    tokens: float
    dollars: float
    wait_ms: float


def timeline(turns: Sequence[TurnRow]) -> Timeline:
    ordinary = [turn for turn in turns if turn.kind == "turn"]
    per_bar = math.ceil(len(ordinary) / _MOST_BARS) or 1
    shown = [max(few, key=_notability) for few in batched(ordinary, per_bar, strict=False)]
    return Timeline(
        turns=shown,
        turns_per_bar=per_bar,
        width=100 / max(len(shown), _FEWEST_SLOTS),
        tokens=_round_up(max(map(_tokens, shown), default=0)),
        dollars=max((turn.cost_usd or 0 for turn in shown), default=0),
        wait_ms=max((turn.ttft_ms or 0 for turn in shown), default=0),
    )


def _notability(turn: TurnRow) -> tuple[bool, int, int]:
    return turn.has_failed, turn.miss_tokens or 0, _tokens(turn)


def _tokens(turn: TurnRow) -> int:
    return (turn.input_tokens or 0) + (turn.output_tokens or 0)


def _round_up(value: float) -> float:
    """A round number whose half is round too."""
    if value < 10:
        return 10
    step = 2 * 10 ** math.floor(math.log10(value) - 0.5)
    return float(math.ceil(value / step) * step)


@dataclass(frozen=True)
class Box:
    """A rectangle in a chart."""

    x: float = 0
    y: float = 0
    width: float = 100
    height: float = 100

    def split(self, share: float) -> tuple[Box, Box]:
        """Cut across the longer side."""
        if self.width * _MAP_ASPECT >= self.height:
            left = self.width * share
            right = self.width - left
            return Box(self.x, self.y, left, self.height), Box(self.x + left, self.y, right, self.height)
        top = self.height * share
        bottom = self.height - top
        return Box(self.x, self.y, self.width, top), Box(self.x, self.y + top, self.width, bottom)


@dataclass
class Tile:
    """A part of the context, with an area in proportion to its tokens."""

    category: Category
    name: str
    tokens: int
    count: int = 1
    item: int | None = None
    box: Box = Box()


def context_map(breakdown: Breakdown) -> list[Tile]:
    """A tree map: a region for each category, and a tile for each entry in it."""
    entries = sorted((entry for entry in breakdown.entries if entry.tokens > 0), key=lambda one: one.category)
    groups = []
    for category, of_category in groupby(entries, key=lambda entry: entry.category):
        tiles = [
            Tile(category, one.name, one.tokens, one.count, next(iter(one.items), None))
            for one in of_category
        ]
        groups.append(_with_small_ones_joined(tiles, breakdown.tokens * _SMALLEST_TILE))
    groups.sort(key=_size, reverse=True)
    for tiles, region in zip(groups, _divide(Box(), [_size(tiles) for tiles in groups]), strict=True):
        for tile, box in zip(tiles, _divide(region, [tile.tokens for tile in tiles]), strict=True):
            tile.box = box
    return [tile for tiles in groups for tile in tiles]


def _size(tiles: list[Tile]) -> int:
    return sum(tile.tokens for tile in tiles)


def _with_small_ones_joined(tiles: list[Tile], smallest: float) -> list[Tile]:
    small = [tile for tile in tiles if tile.tokens < smallest]
    if len(small) < 2:
        return tiles
    category = small[0].category
    rest = Tile(category, f"{len(small):,} small {CATEGORY_NAMES[category].lower()}", _size(small))
    return [*(tile for tile in tiles if tile.tokens >= smallest), rest]


def _divide(box: Box, sizes: Sequence[int]) -> Iterator[Box]:
    """Share out a box, by halving the sizes again and again."""
    if len(sizes) <= 1:
        yield from [box] * len(sizes)
        return
    totals = list(accumulate(sizes))
    middle = min(range(1, len(sizes)), key=lambda count: abs(totals[count - 1] - totals[-1] / 2))
    first, second = box.split(totals[middle - 1] / totals[-1])
    yield from _divide(first, sizes[:middle])
    yield from _divide(second, sizes[middle:])
