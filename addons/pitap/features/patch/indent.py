"""The indentation of new lines, where a chunk matched the file only by ignoring indentation."""

from itertools import groupby
from typing import NamedTuple

from pitap.features.patch.parse import Chunk, ChunkLine, PatchError


class _Indents(NamedTuple):
    """How one old line is indented in the patch, and how in the file."""

    patch: str
    file: str


class _Paired(NamedTuple):
    row: ChunkLine
    # None for a new or blank line, which tells nothing about the file's indentation.
    indents: _Indents | None


def reindent(chunk: Chunk, rows: list[ChunkLine], matched: list[str]) -> list[ChunkLine]:
    """Shift the new lines as far as the lines that they replace are shifted. `matched` is the file's text.

    Raises `PatchError` where the right indentation would be a guess.
    """
    paired = _pair(rows, matched)
    known = [each.indents for each in paired if each.indents]
    if all(indents.patch == indents.file for indents in known):
        return rows
    result: list[ChunkLine] = []
    passed = 0
    for is_context, group in groupby(paired, key=lambda each: each.row.sign == " "):
        run = list(group)
        run_rows = [each.row for each in run]
        replaced = [each.indents for each in run if each.indents]
        neighbours = known[max(0, passed - 1) : passed + 1]
        passed += len(replaced)
        if is_context:
            result += run_rows
            continue
        shifted = _shift(run_rows, replaced, neighbours)
        if shifted is None:
            raise PatchError(
                f"the chunk at line {chunk.line} of the patch is indented differently from the file, so "
                "its new lines could be too. Copy the indentation exactly, after the space, '-' or '+'."
            )
        result += shifted
    return result


def _pair(rows: list[ChunkLine], matched: list[str]) -> list[_Paired]:
    lines = iter(matched)
    paired = []
    for row in rows:
        indents = None
        if row.sign != "+":
            line = next(lines)
            if line.strip():
                indents = _Indents(_indent(row.text), _indent(line))
        paired.append(_Paired(row, indents))
    return paired


def _shift(
    rows: list[ChunkLine], replaced: list[_Indents], neighbours: list[_Indents]
) -> list[ChunkLine] | None:
    """One run of `-` and `+` rows at the file's indentation, or None if that is not certain."""
    added = [row.text for row in rows if row.sign == "+" and row.text.strip()]
    if not added or all(indents.patch == indents.file for indents in replaced or neighbours):
        return rows
    # Context may be off only because it lacks its leading space, while the new lines are right.
    if not replaced:
        return None
    written, real = replaced[0]
    if _indent(added[0]) != written:
        return None
    if not all(text.startswith(written) for text in added):
        return None
    for indents in replaced:
        if not indents.patch.startswith(written) or real + indents.patch[len(written) :] != indents.file:
            return None
    shifted = []
    for row in rows:
        if row.sign == "+" and row.text.strip():
            row = ChunkLine("+", real + row.text[len(written) :])
            if {" ", "\t"} <= set(_indent(row.text)) and _indent(row.text) != real:
                return None
        shifted.append(row)
    return shifted


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
