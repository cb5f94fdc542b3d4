"""A change to a text, spelled as the replacements that pi's `edit` tool takes."""

import re
import unicodedata
from collections import Counter
from itertools import takewhile
from typing import NamedTuple, TypedDict

from pitap.features.patch.edit import BOM

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_CONTEXT_LINES = (2, 8, 32, 128)
# Each is sought in the whole text, here and by pi. More are joined into one.
_MAX_REPLACEMENTS = 200


class Replacement(TypedDict):
    """One edit, as pi's `edit` tool takes it."""

    oldText: str
    newText: str


class _Span(NamedTuple):
    """A run of old lines, and the run of new lines that takes its place."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def replacements(before: str, after: str) -> list[Replacement] | None:
    """Replacements that each fit in one place only, or None if `edit` cannot give exactly `after`.

    `edit` never sees a byte order mark, and it chooses the endings of new lines itself.
    """
    if before.startswith(BOM) != after.startswith(BOM) or not _endings_agree(before, after):
        return None
    old = _lines(before)
    new = _lines(after)
    if not any(map(str.strip, old)):
        return None
    spans = _differences(old, new)
    folded = _fold(before)
    for context in _CONTEXT_LINES:
        found = [
            Replacement(
                oldText="".join(old[span.old_start : span.old_end]),
                newText="".join(new[span.new_start : span.new_end]),
            )
            for span in _widen(spans, context, len(old))
        ]
        if all(_occurs_once(_fold(each["oldText"]), folded) for each in found):
            return found
    return [Replacement(oldText="".join(old), newText="".join(new))]


def _endings_agree(before: str, after: str) -> bool:
    both = before + after
    if "\r" not in both:
        return True
    return "\r\n" in before and both.count("\r\n") == both.count("\r") == both.count("\n")


def _lines(text: str) -> list[str]:
    return _LINE.findall(text.removeprefix(BOM).replace("\r\n", "\n"))


def _differences(old: list[str], new: list[str]) -> list[_Span]:
    """The runs that differ, between lines that occur once in each text. Takes linear time."""
    in_new = _single_lines(new)
    landmarks = [(at, in_new[line]) for line, at in _single_lines(old).items() if line in in_new]
    spans = []
    old_start = new_start = 0
    for old_end, new_end in [*landmarks, (len(old), len(new))]:
        if new_end < new_start:
            continue
        removed = old[old_start:old_end]
        added = new[new_start:new_end]
        if removed != added:
            head = _common_length(removed, added)
            tail = _common_length(removed[head:][::-1], added[head:][::-1])
            spans.append(_Span(old_start + head, old_end - tail, new_start + head, new_end - tail))
        old_start = old_end + 1
        new_start = new_end + 1
    if len(spans) > _MAX_REPLACEMENTS:
        return [spans[0]._replace(old_end=spans[-1].old_end, new_end=spans[-1].new_end)]
    return spans


def _single_lines(lines: list[str]) -> dict[str, int]:
    counts = Counter(lines)
    return {line: index for index, line in enumerate(lines) if counts[line] == 1}


def _common_length(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new, strict=False)))


def _widen(spans: list[_Span], context: int, old_length: int) -> list[_Span]:
    """Add unchanged lines to both sides of each span, and join those that then meet."""
    widened: list[_Span] = []
    for span in spans:
        lead = min(context, span.old_start)
        trail = min(context, old_length - span.old_end)
        wide = _Span(span.old_start - lead, span.old_end + trail, span.new_start - lead, span.new_end + trail)
        if widened and wide.old_start <= widened[-1].old_end:
            widened[-1] = widened[-1]._replace(old_end=wide.old_end, new_end=wide.new_end)
        else:
            widened.append(wide)
    return widened


def _fold(text: str) -> str:
    """Drop at least what `edit` ignores when it counts matches: spacing, and the form of punctuation."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text))


def _occurs_once(part: str, whole: str) -> bool:
    return bool(part) and whole.find(part) == whole.rfind(part)
