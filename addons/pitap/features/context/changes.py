"""What changed between two requests of a session, in words and as a text diff."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from pitap.app.tiers.names import tier_name
from pitap.features.context import prefix, sizing
from pitap.features.context.difference import Difference
from pitap.features.context.prefix import Layout
from pitap.features.context.records import Item, RecordedRequest
from pitap.features.context.transcript import Transcript, shared_start
from pitap.util.text import counted
from pitap.wire import content

# The top-level fields that the cache depends on, with their names for people.
_CACHE_FIELDS = {
    "model": "model",
    "service_tier": "tier",
    "reasoning": "reasoning setting",
    "text": "answer detail or output format",
    "prompt_cache_key": "prompt cache key",
}
# These say how a request travelled, and differ from turn to turn.
_TRANSPORT_FIELDS = ("previous_response_id", "type", "stream", "stream_id", "client_metadata")
_CONTEXT_LINES = 2
# Beyond this, the differing middle of a text is shown as replaced: difflib can take quadratic time.
_MOST_COMPARED_LINES = 2000
# A diff holds the texts of this many changes, the earliest first. The others are only named.
_MOST_WITH_TEXT = 200
_DROPPED = "(The text was dropped to stay within history.payload_megabytes.)"


class Edit(Struct):
    """One difference."""

    area: Literal["settings", "tools", "instructions", "history"]
    action: Literal["added", "removed", "changed"]
    # A field, a tool, or an item's label.
    name: str
    # Of a history item in `input`, counted from 1: in the later request, unless it was removed.
    number: int | None = None
    # Its id: in the later request, unless it was removed.
    item: int | None = None
    # Lines of a unified diff, each starting with `+`, `-`, a space or `@@`.
    lines: list[str] = []


class CacheBreak(Struct):
    """The first thing that keeps the later request from reusing the earlier one's cache."""

    # A clause, such as "the tool read was added".
    reason: str
    # The index in `Diff.edits`, where there is one for it.
    edit: int | None
    # An estimate of the tokens before it, which could still be reused.
    reusable_tokens: int


class Diff(Struct):
    """The changes from one request to another, in the order in which the cache meets them."""

    session: str
    earlier: int | None
    later: int | None
    # Sentences.
    summary: list[str]
    # None if the later request only extends the earlier, or if that is unknown.
    cache_break: CacheBreak | None
    edits: list[Edit]
    # As the later turn reported them.
    input_tokens: int | None
    cached_tokens: int | None
    # False if a request continues a response that pitap did not see.
    history_known: bool = True


def between(transcript: Transcript, earlier: RecordedRequest, later: RecordedRequest) -> Diff:
    """Compare two requests of a session."""
    difference = prefix.difference(transcript, earlier, later)
    before = Layout.of(transcript, earlier)
    now = Layout.of(transcript, later)
    edits = list(_field_edits(earlier, later))
    reasons = [_describe_field(edit.name, earlier, later) for edit in edits]
    if "tools" in difference.changed:
        edits += _tool_edits(before, now, difference)
        reasons.append(difference.describe_tools())
    if "instructions" in difference.changed:
        edits.append(_instructions_edit(before, now))
        reasons.append(difference.describe_instructions())
    if difference.history_known:
        history = _history_edits(transcript, before, now)
        edits += history
        if history:
            reasons.append(_describe_history(history, difference))
    else:
        reasons.append("the histories cannot be compared: one continues a response that pitap did not see")
    summary = [f"{reason[0].upper()}{reason[1:]}." for reason in reasons] or ["The requests are the same."]
    cache_break = _cache_break(transcript, earlier, later, edits, difference)
    turn = later.turn
    return Diff(
        transcript.session,
        earlier.turn.id,
        turn.id,
        summary,
        cache_break,
        edits,
        turn.input_tokens,
        turn.cached_tokens,
        difference.history_known,
    )


def _cache_break(
    transcript: Transcript,
    earlier: RecordedRequest,
    later: RecordedRequest,
    edits: list[Edit],
    difference: Difference,
) -> CacheBreak | None:
    def first(area: str) -> int | None:
        return next((index for index, edit in enumerate(edits) if edit.area == area), None)

    if edits and edits[0].area == "settings" and edits[0].name in _CACHE_FIELDS:
        return CacheBreak(_describe_field(edits[0].name, earlier, later), 0, 0)
    if "tools" in difference.changed:
        reason = difference.describe_tools()
        edit = first("tools")
    elif "instructions" in difference.changed:
        reason = difference.describe_instructions()
        edit = first("instructions")
    elif "history" in difference.changed:
        reason = difference.describe_history()
        edit = first("history")
    else:
        return None
    ids = transcript.ids_of(later)
    shared = ids[: shared_start(transcript.ids_of(earlier), ids)]
    return CacheBreak(reason, edit, round(sum(map(sizing.Sizes(transcript, later).of, shared))))


def _field(request: RecordedRequest, key: str) -> str | None:
    """A top-level field as people read it."""
    if key == "service_tier":
        return tier_name(request.turn.tier_sent)
    shown = request.fields.get(key)
    if shown and shown.startswith('"'):
        return content.encodable(json.loads(shown))
    return shown


def _field_edits(earlier: RecordedRequest, later: RecordedRequest) -> Iterator[Edit]:
    for key in _CACHE_FIELDS | earlier.fields | later.fields:
        old = _field(earlier, key)
        new = _field(later, key)
        if old != new and key not in _TRANSPORT_FIELDS:
            lines = [f"{sign}{value}" for sign, value in (("-", old), ("+", new)) if value is not None]
            yield Edit("settings", _action(old, new), key, lines=lines)


def _describe_field(key: str, earlier: RecordedRequest, later: RecordedRequest) -> str:
    what = _CACHE_FIELDS.get(key, f"field {key}")
    old = _field(earlier, key) or "none"
    new = _field(later, key) or "none"
    if len(old) + len(new) > 120:
        return f"the {what} changed"
    return f"the {what} changed from {old} to {new}"


def _action(old: object, new: object) -> Literal["added", "removed", "changed"]:
    if old is None:
        return "added"
    return "removed" if new is None else "changed"


def _tool_edits(before: Layout, now: Layout, difference: Difference) -> Iterator[Edit]:
    old = _schemas(before)
    new = _schemas(now)
    for name in difference.tools_added:
        yield Edit("tools", "added", name, lines=unified([], new.get(name, [_DROPPED])))
    for name in difference.tools_removed:
        yield Edit("tools", "removed", name, lines=unified(old.get(name, [_DROPPED]), []))
    for name in difference.tools_changed:
        yield Edit(
            "tools", "changed", name, lines=unified(old.get(name, [_DROPPED]), new.get(name, [_DROPPED]))
        )
    if not (difference.tools_added or difference.tools_removed or difference.tools_changed):
        yield Edit("tools", "changed", "their order", lines=unified(list(old), list(new)))


def _schemas(layout: Layout) -> dict[str, list[str]]:
    tools = (tool for item in layout.tools for tool in content.tools_of(item.value or {}))
    return {name: content.encodable(content.pretty(tool)).split("\n") for name, tool in tools}


def _instructions_edit(before: Layout, now: Layout) -> Edit:
    lines = unified(before.instruction_lines or [_DROPPED], now.instruction_lines or [_DROPPED])
    item = now.instructions[0].id if now.instructions else None
    return Edit("instructions", "changed", "instructions", item=item, lines=lines)


def _history_edits(transcript: Transcript, before: Layout, now: Layout) -> list[Edit]:
    edits: list[Edit] = []
    for old_position, new_position in _differing(transcript, before.history, now.history):
        old = _item_at(transcript, before, old_position)
        new = _item_at(transcript, now, new_position)
        item = new or old
        assert item
        number = before.first_number + (old_position or 0)
        if new_position is not None:
            number = now.first_number + new_position
        name = item.label
        if item.kind == "result" and item.tool:
            name = f"result of {name}"
        edit = Edit("history", _action(old, new), name, number, item.id)
        if len(edits) < _MOST_WITH_TEXT:
            edit.lines = unified(_lines(old), _lines(new))
        edits.append(edit)
    return edits


def _item_at(transcript: Transcript, layout: Layout, position: int | None) -> Item | None:
    if position is None:
        return None
    return transcript.items[layout.history[position]]


def _differing(
    transcript: Transcript, old: list[int], new: list[int]
) -> Iterator[tuple[int | None, int | None]]:
    """The positions of the items that were changed, removed (the second is None) or added (the first is)."""
    old_position = new_position = shared_start(old, new)
    old_left = Counter(old[old_position:])
    new_left = Counter(new[new_position:])
    while old_position < len(old) and new_position < len(new):
        old_item = transcript.items[old[old_position]]
        new_item = transcript.items[new[new_position]]
        is_gone = not new_left[old_item.id]
        is_new = not old_left[new_item.id]
        is_rewritten = (
            is_gone and is_new and (old_item.type, old_item.call_id) == (new_item.type, new_item.call_id)
        )
        takes_old = old_item is new_item or is_gone or not is_new
        takes_new = old_item is new_item or is_rewritten or not takes_old
        if old_item is not new_item:
            yield old_position if takes_old else None, new_position if takes_new else None
        if takes_old:
            old_left[old_item.id] -= 1
            old_position += 1
        if takes_new:
            new_left[new_item.id] -= 1
            new_position += 1
    yield from ((position, None) for position in range(old_position, len(old)))
    yield from ((None, position) for position in range(new_position, len(new)))


def _lines(item: Item | None) -> list[str]:
    if item is None:
        return []
    if item.json is None:
        return [_DROPPED]
    pictures = [f"(picture {part.checksum:08x})" for part in item.parts if part.category == "images"]
    text = item.text
    if not text:
        return pictures
    return text.removesuffix("\n").split("\n") + pictures


def _describe_history(edits: list[Edit], difference: Difference) -> str:
    counts = Counter(edit.action for edit in edits)
    if "history" not in difference.changed:
        return f"{counted(len(edits), 'item was', 'items were')} added at the end"
    figures = ", ".join(f"{count:,} {action}" for action, count in counts.items())
    return f"the history was edited from item {difference.item} on: {figures}"


def unified(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The lines of a unified diff, without its file names."""
    if not old or not new:
        return [f"-{line}" for line in old] + [f"+{line}" for line in new]
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    old_middle = old[start : len(old) - end]
    new_middle = new[start : len(new) - end]
    if len(old_middle) + len(new_middle) > _MOST_COMPARED_LINES:
        heading = f"@@ -{start + 1},{len(old_middle)} +{start + 1},{len(new_middle)} @@"
        return [heading, *unified(old_middle, []), *unified([], new_middle)]
    skipped = max(0, start - _CONTEXT_LINES)
    unchanged_end = max(0, end - _CONTEXT_LINES)
    old = old[skipped : len(old) - unchanged_end]
    new = new[skipped : len(new) - unchanged_end]
    lines = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        _, old_start, _, new_start, _ = group[0]
        _, _, old_end, _, new_end = group[-1]
        old_range = f"{skipped + old_start + 1},{old_end - old_start}"
        lines.append(f"@@ -{old_range} +{skipped + new_start + 1},{new_end - new_start} @@")
        for tag, old_from, old_to, new_from, new_to in group:
            if tag == "equal":
                lines += [f" {line}" for line in old[old_from:old_to]]
            else:
                lines += unified(old[old_from:old_to], []) + unified([], new[new_from:new_to])
    return lines
