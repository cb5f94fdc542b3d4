"""Sizes each item from the usage that was reported, and shares each turn's input cost among the items."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from pitap.features.context.records import Item, RecordedRequest
from pitap.features.context.transcript import Transcript

# A rise counts as the size of one item if that item is at least this share of what was added.
_DOMINANT = 0.95
# A rise further than this factor from the estimate has another cause, such as a hosted search.
PLAUSIBLE_FACTOR = 4
# What an item takes beyond its text.
_FRAMING_TOKENS = 10


def estimate(item: Item) -> int:
    """An item's tokens, from its length alone."""
    return max(1, sum(part.estimate for part in item.parts))


class Sizes:
    """The tokens of each item in a session, up to one request."""

    def __init__(self, transcript: Transcript, last: RecordedRequest) -> None:
        self._transcript = transcript
        self._requests = transcript.requests[: last.index + 1]
        self._tokens: dict[int, float] = {}
        # The items whose size comes from the reported usage alone.
        self.measured: set[int] = set()
        for request in self._requests:
            if request.turn.input_tokens:
                self._size_input(request, request.turn.input_tokens)
            self._size_answer(request)

    def of(self, item_id: int) -> float:
        """An item's tokens."""
        return self._tokens.get(item_id) or estimate(self._transcript.items[item_id])

    def _size_input(self, request: RecordedRequest, input_tokens: int) -> None:
        """The rise since the previous request is the size of what was added."""
        number, branch = self._transcript.branch_of(request)
        start = 0
        if request.previous is not None:
            previous = self._requests[request.previous]
            is_extension = self._transcript.branch_of(previous)[0] == number
            if is_extension and previous.length <= request.length:
                start = previous.length
                input_tokens -= previous.turn.input_tokens or 0
        if not start and not request.whole:
            return
        added = branch[start : request.length]
        unsized = [self._transcript.items[item_id] for item_id in added if item_id not in self._tokens]
        rest = input_tokens - sum(self._tokens.get(item_id, 0) for item_id in added)
        if _is_plausible(rest, unsized):
            self._share(rest, unsized, is_exact=start > 0)
        else:
            self._share(sum(map(estimate, unsized)), unsized, is_exact=False)

    def _size_answer(self, request: RecordedRequest) -> None:
        if not request.turn.output_tokens:
            return
        answer = self._transcript.answer_of(request)
        reasoning = [item for item in answer if item.kind == "reasoning"]
        visible = [item for item in answer if item.kind != "reasoning"]
        reasoning_tokens = request.turn.reasoning_tokens or 0
        self._share(reasoning_tokens, reasoning, is_exact=True)
        self._share(request.turn.output_tokens - reasoning_tokens, visible, is_exact=True)

    def _share(self, tokens: float, items: Sequence[Item], *, is_exact: bool) -> None:
        if tokens <= 0:
            return
        estimated = sum(map(estimate, items))
        for item in items:
            share = estimate(item) / estimated
            self._tokens[item.id] = tokens * share
            if is_exact and share >= _DOMINANT and len(item.parts) == 1:
                self.measured.add(item.id)

    def spent(self) -> dict[int, float] | None:
        """The dollars that each item has cost as input. None if no turn has a known price."""
        by_branch: defaultdict[int, list[RecordedRequest]] = defaultdict(list)
        for request in self._requests:
            if request.rates and request.turn.input_tokens and request.length:
                by_branch[self._transcript.branch_of(request)[0]].append(request)
        dollars: defaultdict[int, float] = defaultdict(float)
        for requests in by_branch.values():
            for item_id, amount in self._spent_on_branch(requests):
                dollars[item_id] += amount / 1e6
        return dict(dollars) if by_branch else None

    def _spent_on_branch(self, requests: list[RecordedRequest]) -> Iterable[tuple[int, float]]:
        """Each request pays the cached rate for the start of the branch, and the fresh rate up to its end."""
        branch = self._transcript.branch_of(requests[0])[1]
        starts = list(accumulate(map(self.of, branch), initial=0.0))
        # A rate at a position applies to every item before it.
        rates = [0.0] * len(starts)
        for request in requests:
            input_tokens = request.turn.input_tokens or 0
            total = starts[request.length]
            unseen = 0.0 if request.whole else max(0.0, input_tokens - total)
            scale = (input_tokens - unseen) / total
            cached_end = min(total, max(0.0, (request.turn.cached_tokens or 0) - unseen) / scale)
            cached_rate, fresh_rate = input_rates(request)
            discount = (cached_rate - fresh_rate) * scale
            position = bisect_right(starts, cached_end) - 1
            rates[request.length] += fresh_rate * scale
            rates[position] += discount
            if position < request.length:
                yield branch[position], (cached_end - starts[position]) * discount
        rate = 0.0
        for position in reversed(range(len(branch))):
            rate += rates[position + 1]
            yield branch[position], rate * self.of(branch[position])


def input_rates(request: RecordedRequest) -> tuple[float, float]:
    """What a priced request paid for a million cached tokens, and for a million of the others."""
    assert request.rates
    cached_rate, write_rate, plain_rate = request.rates
    turn = request.turn
    fresh = (turn.input_tokens or 0) - (turn.cached_tokens or 0)
    written = min(1, (turn.cache_write_tokens or 0) / fresh) if fresh > 0 else 0
    return cached_rate, written * write_rate + (1 - written) * plain_rate


def _is_plausible(tokens: float, items: Sequence[Item]) -> bool:
    if any(part.category in ("images", "reasoning", "other") for item in items for part in item.parts):
        # The length of these says little of their tokens.
        return tokens > 0
    estimated = sum(map(estimate, items))
    most = estimated * PLAUSIBLE_FACTOR + _FRAMING_TOKENS * len(items)
    return estimated / PLAUSIBLE_FACTOR <= tokens <= most
