"""Applying a section's chunks to a file's text."""

import operator
import re
from typing import NamedTuple

from pitap.core.patch.parse import Chunk, PatchError
from pitap.core.patch.seek import MAX_LINES, Seeker

_BOM = "\ufeff"
_ENDING = re.compile(r"(\r\n?|\n)")
_QUOTED_LINES = 12

type _Rows = list[tuple[str, str]]


class DiffLine(NamedTuple):
    """A removed line is numbered as in the old file, any other as in the new one."""

    sign: str
    number: int
    text: str


class Edited(NamedTuple):
    text: str
    hunks: list[list[DiffLine]]


def edit(text: str, chunks: list[Chunk]) -> Edited:
    """`text` with `chunks` applied. Kept lines stay as they are; new ones end as the first line does."""
    # A byte order mark belongs to the file and not to its first line, unless the patch spells it out.
    spelled = any(
        line.startswith(_BOM) for chunk in chunks for line in [chunk.anchor or "", *_old(chunk.rows)]
    )
    mark = _BOM if text.startswith(_BOM) and not spelled else ""
    lines, endings, newline = _split(text.removeprefix(mark))
    whole = list(map(operator.add, lines, endings, strict=False))

    result: list[str] = []
    hunks = []
    at = 0
    for start, rows in _place(lines, chunks):
        result += whole[at:start]
        at = start
        hunk = []
        for sign, line in rows:
            if sign != "-":
                result.append(line + newline if sign == "+" else whole[at])
            if sign != "+":
                line = lines[at]
                at += 1
            hunk.append(DiffLine(sign, at if sign == "-" else len(result), line))
        hunks.append(hunk)
    return Edited(mark + "".join(result + whole[at:]), hunks)


def _split(text: str) -> tuple[list[str], list[str], str]:
    """The lines, the ending of each, and the ending for new lines."""
    parts = _ENDING.split(text, MAX_LINES + 1)
    lines, endings = parts[::2], parts[1::2]
    newline = endings[0] if endings else "\n"
    if lines[-1]:
        endings.append(newline)
    else:
        lines.pop()
    if len(lines) > MAX_LINES:
        raise PatchError(f"it has more than {MAX_LINES:,} lines, which is too many to patch.")
    return lines, endings, newline


def _place(lines: list[str], chunks: list[Chunk]) -> list[tuple[int, _Rows]]:
    """Where each chunk's rows start, in file order."""
    seeker = Seeker(lines)
    placed, appended = [], []
    cursor = 0
    for chunk in chunks:
        if chunk.anchor is not None:
            found = seeker.find([chunk.anchor], cursor)
            if found is None:
                raise _missing(seeker, chunk, [chunk.anchor], cursor, is_anchor=True)
            cursor = found + 1
        rows = chunk.rows
        if not (old := _old(rows)):
            appended.append((len(lines), rows))
            continue
        found = seeker.find(old, cursor, at_end=chunk.at_end)
        # A last empty line often stands for the file's final newline, or just separates two chunks. With
        # no other line to go by, the place would be a guess, unless nothing of the file is left.
        if found is None and old[-1] == "" and (len(old) > 1 or cursor == len(lines)):
            rows, old = _without_last_blank(rows), old[:-1]
            found = seeker.find(old, cursor, at_end=chunk.at_end)
        if found is None:
            raise _missing(seeker, chunk, old, cursor, is_anchor=False)
        placed.append((found, rows))
        cursor = found + len(old)
    return placed + appended


def _old(rows: _Rows) -> list[str]:
    return [line for sign, line in rows if sign != "+"]


def _without_last_blank(rows: _Rows) -> _Rows:
    """`rows` less the empty line that ends their old side, and the one that ends their new side, if any."""
    rows = list(rows)
    for other_side in "+-":
        last = next((at for at in reversed(range(len(rows))) if rows[at][0] != other_side), None)
        if last is not None and rows[last][1] == "":
            rows[last : last + 1] = [(other_side, "")] if rows[last][0] == " " else []
    return rows


def _missing(seeker: Seeker, chunk: Chunk, wanted: list[str], cursor: int, *, is_anchor: bool) -> PatchError:
    """Say why the lines were not found, so that the next attempt can succeed."""
    anywhere = seeker.find(wanted, 0)
    if anywhere is not None and anywhere < cursor:
        advice = (
            f"The match at line {anywhere + 1} comes too early: chunks must be in file order, "
            "must not overlap, and start after their '@@' line."
        )
    elif anywhere is not None:
        advice = f"The match at line {anywhere + 1} is not at the end, as '*** End of File' demands."
    elif is_anchor:
        advice = "The text after '@@' must be one whole line of the file, with no line numbers."
    else:
        advice = "Read the file again and copy its lines exactly."
    quoted = [f"    {line[:200]}" for line in wanted[:_QUOTED_LINES]] + ["    …"] * (
        len(wanted) > _QUOTED_LINES
    )
    what = "anchor" if is_anchor else "lines"
    heading = f"cannot find the {what} of the chunk at line {chunk.line} of the patch:"
    return PatchError("\n".join([heading, *quoted, advice]))
