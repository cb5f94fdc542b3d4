"""A session as people read it: each item once, where it first appeared, and each call with its result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pitap.features.context import parts
from pitap.features.context.records import Item, RecordedRequest
from pitap.features.context.transcript import Transcript, shared_start
from pitap.features.inspector.source import Texts


@dataclass(slots=True)
class ConversationEntry:
    """An item, the place where items left the context, or the end of a turn."""

    kind: Literal["item", "cut", "ending"]
    request: RecordedRequest
    item: Item | None = None
    # Of a call.
    result: Item | None = None
    # How many items a cut took out.
    removed: int = 0
    # Its place in the conversation.
    number: int = 0


def entries(texts: Texts, requests: list[RecordedRequest] | None = None) -> list[ConversationEntry]:
    """The conversation of these requests, by default all of them."""
    found = _paired(_in_order(texts, requests or texts.transcript.requests))
    for number, entry in enumerate(found):
        entry.number = number
    return found


def start_of(conversation: list[ConversationEntry], turn_id: int) -> int | None:
    """The number of a turn's first entry."""
    for entry in conversation:
        if entry.request.turn.id == turn_id:
            return entry.number
    return None


def _in_order(texts: Texts, requests: list[RecordedRequest]) -> Iterator[ConversationEntry]:
    transcript = texts.transcript
    previous = None
    for request in requests:
        # A summary for compaction, or a prewarm, says again what has been said.
        is_repetition = request.aside or request.turn.kind == "prewarm"
        if not is_repetition or len(requests) == 1:
            added, removed = _difference(transcript, previous, request)
            if removed:
                yield ConversationEntry("cut", request, removed=removed)
            yield from _item_entries(request, [transcript.items[item_id] for item_id in added])
            previous = request
        answer = texts.streaming.get(request.index) or transcript.answer_of(request)
        yield from _item_entries(request, answer)
        yield ConversationEntry("ending", request)


def _difference(
    transcript: Transcript, previous: RecordedRequest | None, request: RecordedRequest
) -> tuple[list[int], int]:
    """The ids that a request adds to the one before and its answer, and how many it leaves out."""
    if previous is None:
        return transcript.ids_of(request), 0
    extends = request.base == previous.index and request.kept == previous.kept + len(previous.added)
    if extends:
        old = []
        new = request.added
    else:
        old = transcript.ids_of(previous)
        new = transcript.ids_of(request)
        shared = shared_start(old, new)
        old = old[shared:]
        new = new[shared:]
    seen = Counter(old + previous.answer)
    added = []
    for item_id in new:
        if seen[item_id]:
            seen[item_id] -= 1
        else:
            added.append(item_id)
    # An answer that a client does not send back was never in the context.
    seen -= Counter(previous.answer)
    return added, seen.total() if request.whole else 0


def _item_entries(request: RecordedRequest, items: list[Item]) -> Iterator[ConversationEntry]:
    for item in items:
        yield ConversationEntry("item", request, item)
        if item.kind == "message" and item.json and '"tool_calls"' in item.json:
            for call in parts.calls_in(item, item.value):
                yield ConversationEntry("item", request, call)


def _paired(in_order: Iterator[ConversationEntry]) -> list[ConversationEntry]:
    """Move each result to its call."""
    paired = []
    waiting: dict[str, ConversationEntry] = {}
    for entry in in_order:
        item = entry.item
        if item and item.kind == "result" and item.call_id in waiting:
            waiting.pop(item.call_id).result = item
            continue
        if item and item.kind == "call" and item.call_id:
            waiting[item.call_id] = entry
        paired.append(entry)
    return paired
