"""Applying a section's chunks to a file's text."""

import operator
import re
from typing import NamedTuple

from pitap.features.patch.parse import Chunk, PatchError
from pitap.features.patch.place import old_lines, place
from pitap.features.patch.seek import MAX_LINES

BOM = "\ufeff"
_ENDING = re.compile(r"(\r?\n)")
_CLASSIC_MAC_ENDING = re.compile(r"(\r)")


class DiffLine(NamedTuple):
    """A line of a diff. A removed line is numbered as in the old file, any other as in the new one."""

    sign: str
    number: int
    text: str


class Edited(NamedTuple):
    """The new text, and a run of diff lines for each chunk."""

    text: str
    hunks: list[list[DiffLine]]


def edit(text: str, chunks: list[Chunk]) -> Edited:
    """Apply `chunks` to `text`. Kept lines stay as they are; new ones end as the first line does."""
    # A byte order mark belongs to the file and not to its first line, unless the patch spells it out.
    mark = ""
    if text.startswith(BOM) and not _spells_mark(chunks):
        mark = BOM
    lines, endings, newline = _split(text.removeprefix(mark))
    whole = list(map(operator.add, lines, endings, strict=False))

    result: list[str] = []
    hunks = []
    at = 0
    for start, rows in place(lines, chunks):
        result += whole[at:start]
        at = start
        hunk = []
        for row in rows:
            if row.sign == "+":
                result.append(row.text + newline)
                hunk.append(DiffLine("+", len(result), row.text))
                continue
            if row.sign == "-":
                hunk.append(DiffLine("-", at + 1, lines[at]))
            else:
                result.append(whole[at])
                hunk.append(DiffLine(" ", len(result), lines[at]))
            at += 1
        hunks.append(hunk)
    return Edited(mark + "".join(result + whole[at:]), hunks)


def _spells_mark(chunks: list[Chunk]) -> bool:
    return any(line.startswith(BOM) for chunk in chunks for line in chunk.anchors + old_lines(chunk.rows))


def _split(text: str) -> tuple[list[str], list[str], str]:
    """Return the lines, the ending of each, and the ending for new lines.

    A lone carriage return is text, except in a file whose lines all end with one.
    """
    ending = _ENDING
    if text.endswith("\r") and "\n" not in text:
        ending = _CLASSIC_MAC_ENDING
    parts = ending.split(text, MAX_LINES + 1)
    lines = parts[::2]
    endings = parts[1::2]
    newline = next(iter(endings), "\n")
    if lines[-1]:
        endings.append(newline)
    else:
        lines.pop()
    if len(lines) > MAX_LINES:
        raise PatchError(f"it has more than {MAX_LINES:,} lines, which is too many to patch.")
    return lines, endings, newline
