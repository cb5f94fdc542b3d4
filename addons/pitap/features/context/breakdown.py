"""What fills the context of one request, what that costs, and what could go."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from msgspec import Struct

from pitap.features.context import sizing
from pitap.features.context.records import Category, Item, Part, RecordedRequest
from pitap.features.context.transcript import Transcript

CATEGORY_NAMES: dict[Category, str] = {
    "instructions": "Instructions",
    "project_files": "Project files",
    "skills": "Skills",
    "tools": "Tool schemas",
    "messages": "Messages",
    "reasoning": "Reasoning",
    "images": "Images and files",
    "tool_calls": "Tool calls",
    "tool_results": "Tool results",
    "other": "Other",
}
_SMALLEST_DUPLICATE_TOKENS = 200
# By default, pi's compaction keeps this much of the conversation, and reads this much of each tool result.
_KEPT_TOKENS = 20_000
_READ_OF_A_RESULT_TOKENS = 500
_SUMMARY_TOKENS = 2000
_LONGEST_PAYBACK_TURNS = 30
_FIXED: tuple[Category, ...] = ("instructions", "project_files", "skills", "tools")


class ContextShare(Struct):
    """A share of the context. Dollars are estimates, and None where the price is unknown."""

    category: Category
    name: str
    tokens: int
    # False if the tokens come from the reported usage alone.
    estimated: bool
    # How many times it is in the context.
    count: int
    # What sending it has cost so far, and what it adds to each further turn while it is cached.
    spent_usd: float | None
    per_turn_usd: float | None
    # The ids of the items that hold it. Empty for a whole category.
    items: list[int] = []


class Compaction(Struct):
    """What compacting now would do, by estimate."""

    tokens_after: int
    cost_usd: float
    saved_per_turn_usd: float
    pays_after_turns: int


class Breakdown(Struct):
    """The context of one request. Each list has the largest first."""

    session: str
    turn: int | None
    model: str | None
    tokens: int
    # True if the turn reported no usage.
    estimated: bool
    # True for a subscription, where dollars are what the API would have charged.
    cost_is_equivalent: bool
    categories: list[ContextShare]
    entries: list[ContextShare]
    # The copies beyond the first of what is in the context more than once.
    duplicates: list[ContextShare]
    # Tools that no kept turn of the session has called.
    unused_tools: list[ContextShare]
    # Set only where it would pay.
    compaction: Compaction | None


@dataclass(slots=True)
class _Piece:
    """One occurrence of a part."""

    part: Part
    item_id: int | None
    tokens: float
    estimated: bool
    spent: float = 0


def of(transcript: Transcript, request: RecordedRequest) -> Breakdown:
    """Break down a request's context. The tokens add up to its reported input."""
    sizes = sizing.Sizes(transcript, request)
    pieces = _pieces(transcript.items_of(request), sizes)
    _fit(pieces, request)
    spent = sizes.spent()
    if spent is not None:
        _share_cost(pieces, spent, transcript)

    def entry(name: str, group: list[_Piece], *, with_items: bool = True) -> ContextShare:
        tokens = sum(piece.tokens for piece in group)
        return ContextShare(
            category=group[0].part.category,
            name=name,
            tokens=round(tokens),
            estimated=any(piece.estimated for piece in group),
            count=len(group),
            spent_usd=None if spent is None else round(sum(piece.spent for piece in group), 8),
            per_turn_usd=round(tokens * request.rates[0] / 1e6, 8) if request.rates else None,
            items=[piece.item_id for piece in group if with_items and piece.item_id is not None],
        )

    by_name = _grouped(pieces, lambda part: (part.category, part.name))
    entries = _largest_first(entry(group[0].part.name, group) for group in by_name)
    categories = _largest_first(
        entry(CATEGORY_NAMES[group[0].part.category], group, with_items=False)
        for group in _grouped(pieces, lambda part: part.category)
    )
    called = {item.tool for item in transcript.items}
    return Breakdown(
        session=transcript.session,
        turn=request.turn.id,
        model=request.turn.model,
        tokens=round(sum(piece.tokens for piece in pieces)),
        estimated=not request.turn.input_tokens,
        cost_is_equivalent=request.turn.cost_is_equivalent,
        categories=categories,
        entries=entries,
        duplicates=_largest_first(entry(group[0].part.name, group[1:]) for group in _duplicated(pieces)),
        unused_tools=[one for one in entries if one.category == "tools" and one.name not in called],
        compaction=_compaction(pieces, request),
    )


def _pieces(items: list[Item], sizes: sizing.Sizes) -> list[_Piece]:
    pieces = []
    for item in items:
        scale = sizes.of(item.id) / sizing.estimate(item)
        estimated = item.id not in sizes.measured
        pieces += [_Piece(part, item.id, part.estimate * scale, estimated) for part in item.parts]
    return pieces


def _fit(pieces: list[_Piece], request: RecordedRequest) -> None:
    """Make the pieces add up to the reported input, by correcting the estimates if that is enough."""
    if not request.turn.input_tokens or not pieces:
        return
    missing = request.turn.input_tokens - sum(piece.tokens for piece in pieces)
    if not request.whole and missing > 0:
        pieces.append(
            _Piece(Part("other", "earlier items that pitap did not see", 1, 0), None, missing, True)
        )
        return
    if abs(missing) < 1:
        return
    corrected = [piece for piece in pieces if piece.estimated]
    if abs(missing) > sum(piece.tokens for piece in corrected) / 2:
        corrected = pieces
    scale = 1 + missing / sum(piece.tokens for piece in corrected)
    for piece in corrected:
        piece.tokens *= scale
        piece.estimated = True


def _share_cost(pieces: list[_Piece], spent: dict[int, float], transcript: Transcript) -> None:
    def key(item_id: int | None, part: Part) -> Hashable:
        # A tool keeps its past cost when the list around it changes.
        return part if part.category in _FIXED else (item_id, part)

    by_part: defaultdict[Hashable, float] = defaultdict(float)
    for item_id, dollars in spent.items():
        item = transcript.items[item_id]
        per_token = dollars / sizing.estimate(item)
        for part in item.parts:
            by_part[key(item_id, part)] += per_token * part.estimate
    keys = [key(piece.item_id, piece.part) for piece in pieces]
    occurrences = Counter(keys)
    for piece, piece_key in zip(pieces, keys, strict=True):
        piece.spent = by_part[piece_key] / occurrences[piece_key]


def _grouped(pieces: Iterable[_Piece], key: Callable[[Part], Hashable]) -> list[list[_Piece]]:
    groups: defaultdict[Hashable, list[_Piece]] = defaultdict(list)
    for piece in pieces:
        groups[key(piece.part)].append(piece)
    return list(groups.values())


def _largest_first(entries: Iterable[ContextShare]) -> list[ContextShare]:
    return sorted(entries, key=lambda entry: entry.tokens, reverse=True)


def _duplicated(pieces: list[_Piece]) -> list[list[_Piece]]:
    large = (piece for piece in pieces if piece.part.estimate >= _SMALLEST_DUPLICATE_TOKENS)
    groups = _grouped(large, lambda part: (part.category, part.estimate, part.checksum))
    return [group for group in groups if len(group) > 1]


def _compaction(pieces: list[_Piece], request: RecordedRequest) -> Compaction | None:
    """Weigh a summary, and caching the new context, against the cached tokens that it saves."""
    if not request.rates or not request.output_rate or request.turn.client != "pi" or not request.whole:
        return None
    cached_rate, write_rate, plain_rate = request.rates
    conversation = [piece for piece in pieces if piece.part.category not in _FIXED]
    total = sum(piece.tokens for piece in pieces)
    removed = sum(piece.tokens for piece in conversation) - _KEPT_TOKENS - _SUMMARY_TOKENS
    saved = removed * cached_rate / 1e6
    if saved <= 0:
        return None
    read = sum(map(_read_for_summary, conversation))
    recached = (total - removed) * (write_rate - cached_rate)
    cost = (read * plain_rate + _SUMMARY_TOKENS * request.output_rate + recached) / 1e6
    turns = math.ceil(cost / saved)
    if turns > _LONGEST_PAYBACK_TURNS:
        return None
    return Compaction(round(total - removed), round(cost, 8), round(saved, 8), turns)


def _read_for_summary(piece: _Piece) -> float:
    if piece.part.category == "tool_results":
        return min(piece.tokens, _READ_OF_A_RESULT_TOKENS)
    if piece.part.category == "reasoning":
        return piece.part.estimate
    return 0 if piece.part.category == "images" else piece.tokens
