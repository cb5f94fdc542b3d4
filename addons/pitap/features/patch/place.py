"""Finding the place of each chunk in a file, or explaining why it has none."""

from bisect import bisect_left
from typing import NamedTuple

from pitap.features.patch.indent import reindent
from pitap.features.patch.parse import Chunk, ChunkLine, PatchError
from pitap.features.patch.seek import Seeker

_QUOTED_LINES = 12
_QUOTED_WIDTH = 200


class Placed(NamedTuple):
    """A chunk's rows, and the index of the file's line at which they start."""

    start: int
    rows: list[ChunkLine]


def place(lines: list[str], chunks: list[Chunk]) -> list[Placed]:
    """Place every chunk. The result is in file order."""
    cursor = _Cursor(lines)
    placed = []
    appended = []
    for chunk in chunks:
        cursor.pass_anchors(chunk)
        if old_lines(chunk.rows):
            placed.append(cursor.match(chunk))
        elif chunk.anchors and not chunk.at_end:
            placed.append(Placed(cursor.index, chunk.rows))
        else:
            appended.append(Placed(len(lines), chunk.rows))
    return placed + appended


def old_lines(rows: list[ChunkLine]) -> list[str]:
    """The lines that the rows expect to find in the file."""
    return [row.text for row in rows if row.sign != "+"]


class _Cursor:
    """A position in a file that only moves forward."""

    def __init__(self, lines: list[str]) -> None:
        self.index = 0
        self._lines = lines
        self._seeker = Seeker(lines)

    def pass_anchors(self, chunk: Chunk) -> None:
        for anchor in chunk.anchors:
            found = self._seeker.find([anchor], self.index)
            if found is None:
                advice = self._misplaced([anchor])
                advice = (
                    advice or "The text after '@@' must be one whole line of the file, with no line numbers."
                )
                raise _missing("anchor", chunk, [anchor], advice)
            self.index = found + 1

    def match(self, chunk: Chunk) -> Placed:
        rows = chunk.rows
        old = old_lines(rows)
        found = self._seeker.find(old, self.index, at_end=chunk.at_end)
        # A last empty line often stands for the file's final newline, or just separates two chunks. With
        # no other line to go by, the place would be a guess, unless nothing of the file is left.
        if found is None and old[-1] == "" and (len(old) > 1 or self.index == len(self._lines)):
            rows = _without_last_blank(rows)
            old = old[:-1]
            found = self._seeker.find(old, self.index, at_end=chunk.at_end)
        if found is None:
            raise _missing("lines", chunk, old, self._misplaced(old) or self._first_difference(old))
        matched = self._lines[found : found + len(old)]
        if not chunk.anchors and not chunk.at_end:
            self._refuse_guess(chunk, old, matched, found)
        self.index = found + len(old)
        return Placed(found, reindent(chunk, rows, matched))

    def _refuse_guess(self, chunk: Chunk, old: list[str], matched: list[str], found: int) -> None:
        """A chunk that is not a true copy of the file's lines must fit in one place only."""
        if list(map(str.rstrip, old)) == list(map(str.rstrip, matched)):
            return
        other = self._seeker.find(old, found + 1)
        if other is not None:
            raise PatchError(
                f"the chunk at line {chunk.line} of the patch fits nowhere exactly, and loosely at both "
                f"line {found + 1} and line {other + 1}. Copy the lines exactly, with more context."
            )

    def _misplaced(self, wanted: list[str]) -> str | None:
        """Advice for lines that are in the file, but not where the chunk may go."""
        found = self._seeker.find(wanted, 0)
        if found is None:
            return None
        if found < self.index:
            return (
                f"The match at line {found + 1} comes too early: chunks must be in file order, "
                "must not overlap, and start after their '@@' line."
            )
        return f"The match at line {found + 1} is not at the end, as '*** End of File' demands."

    def _first_difference(self, wanted: list[str]) -> str:
        """Advice that names the first line that is not in the file."""
        advice = "Read the file again and copy its lines exactly."

        def is_missing(count: int) -> bool:
            return self._seeker.find(wanted[:count], self.index) is None

        matching = bisect_left(range(1, len(wanted) + 1), True, key=is_missing)
        start = self._seeker.find(wanted[:matching], self.index)
        if not matching or start is None:
            return advice
        at = start + matching
        actual = "the file ends there"
        if at < len(self._lines):
            actual = f"line {at + 1} of the file is {self._lines[at][:_QUOTED_WIDTH]!r}"
        expected = wanted[matching][:_QUOTED_WIDTH]
        return f"They match from line {start + 1} until {expected!r}, but {actual}. {advice}"


def _without_last_blank(rows: list[ChunkLine]) -> list[ChunkLine]:
    """Drop the empty line that ends the rows' old side, and the one that ends their new side, if any."""
    rows = list(rows)
    for other_side in "+-":
        side = [index for index, row in enumerate(rows) if row.sign != other_side]
        if not side or rows[side[-1]].text:
            continue
        if rows[side[-1]].sign == " ":
            rows[side[-1]] = ChunkLine(other_side, "")
        else:
            del rows[side[-1]]
    return rows


def _missing(what: str, chunk: Chunk, wanted: list[str], advice: str) -> PatchError:
    quoted = [f"    {line[:_QUOTED_WIDTH]}" for line in wanted[:_QUOTED_LINES]]
    if len(wanted) > _QUOTED_LINES:
        quoted.append("    …")
    heading = f"cannot find the {what} of the chunk at line {chunk.line} of the patch:"
    return PatchError("\n".join([heading, *quoted, advice]))
