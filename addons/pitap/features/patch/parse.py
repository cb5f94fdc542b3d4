"""The text of a patch, read into sections."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pitap.util.errors import PitapError

MAX_PATCH_SIZE = 16 * 2**20
MAX_CHUNKS = 20_000

# What a model is constrained to write. `parse` accepts all of it, and forgives a little more.
GRAMMAR = r"""start: "*** Begin Patch" NL section+ "*** End Patch" NL?
section: add | delete | update
add: "*** Add File: " TEXT NL ("+" TEXT? NL)+
delete: "*** Delete File: " TEXT NL
update: "*** Update File: " TEXT NL move? opener* row+ (opener+ row+)* ("*** End of File" NL)?
move: "*** Move to: " TEXT NL
opener: ("@@" | "@@ " TEXT) NL
row: (" " | "-" | "+") TEXT? NL
TEXT: /[^\n]+/
NL: "\n"
"""

_BEGIN = "*** Begin Patch"
_END = "*** End Patch"
_END_OF_FILE = "*** End of File"
_MOVE = "*** Move to: "
_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_HEREDOC = re.compile(r"""(?:apply_patch )?<<(['"]?)(\w+)\1""")


class PatchError(PitapError):
    """A patch that is malformed or does not fit its files."""


class ChunkLine(NamedTuple):
    """A line of a chunk: its sign (space, `-` or `+`) and the text after it."""

    sign: str
    text: str


@dataclass
class Chunk:
    """One run of changes. Its anchors narrow its place, one after the other."""

    line: int
    anchors: list[str] = field(default_factory=list)
    rows: list[ChunkLine] = field(default_factory=list)
    at_end: bool = False


@dataclass
class FileSection:
    """What a patch does to one file. An added file's lines are one chunk of `+` rows."""

    kind: Literal["Add", "Update", "Delete"]
    path: str
    move_to: str | None = None
    chunks: list[Chunk] = field(default_factory=list)


def parse(patch: str) -> list[FileSection]:
    """The sections of `patch`, in order. Raises `PatchError` with the number of the first bad line."""
    if len(patch) > MAX_PATCH_SIZE:
        raise PatchError(f"The patch is larger than {MAX_PATCH_SIZE >> 20} MiB. Split it.")
    lines = patch.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    first, last = _envelope(lines)
    groups: list[tuple[int, re.Match[str], list[str]]] = []
    for number, line in enumerate(lines[first + 1 : last], first + 2):
        # Inside an update, a leading space marks context: the file itself may hold a patch.
        updating = groups and groups[-1][1][1] == "Update"
        trimmed = line.rstrip() if updating else line.strip()
        header = _HEADER.fullmatch(trimmed)
        if header:
            groups.append((number, header, []))
        elif groups:
            groups[-1][2].append(line)
        elif line.strip():
            raise _bad(number, line, "expected '*** Add File: ', '*** Update File: ' or '*** Delete File: '")
    if not groups:
        raise PatchError("The patch has no sections. Add, update or delete at least one file.")
    return [_READERS[header[1]](header[2], number, body) for number, header, body in groups]


def _envelope(lines: list[str]) -> tuple[int, int]:
    """The indexes of the begin and end lines."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    # Models that learned the tool as a shell command wrap the patch in a here-document.
    heredoc = _HEREDOC.fullmatch(lines[filled[0]].strip()) if filled else None
    if heredoc and lines[filled[-1]].strip() == heredoc[2]:
        filled = filled[1:-1]
    if not filled or lines[filled[0]].strip() != _BEGIN:
        raise PatchError(f"A patch must start with the line '{_BEGIN}'.")
    if lines[filled[-1]].strip() != _END:
        raise PatchError(f"A patch must finish with the line '{_END}'. This one may have been cut short.")
    while lines[filled[-2]].rstrip() == _END:
        filled.pop()
    return filled[0], filled[-1]


def _added(path: str, header: int, body: list[str]) -> FileSection:
    while body and not body[-1].strip():
        body.pop()
    for number, line in enumerate(body, header + 1):
        if not line.startswith("+"):
            raise _bad(number, line, "every line of an added file starts with '+', empty ones too")
    return FileSection(
        "Add", path, chunks=[Chunk(header + 1, rows=[ChunkLine("+", line[1:]) for line in body])]
    )


def _deleted(path: str, header: int, body: list[str]) -> FileSection:
    for number, line in enumerate(body, header + 1):
        if line.strip():
            raise _bad(number, line, "no lines may follow '*** Delete File'")
    return FileSection("Delete", path)


def _updated(path: str, header: int, body: list[str]) -> FileSection:
    """Read the lines under an `*** Update File` header, whose line number is `header`."""
    section = FileSection("Update", path)
    chunks = section.chunks
    for number, line in enumerate(body, header + 1):
        marker = line.rstrip()
        if marker.startswith(_MOVE) and not chunks and section.move_to is None:
            section.move_to = marker.removeprefix(_MOVE)
        elif marker == "@@" or marker.startswith("@@ "):
            if not chunks or chunks[-1].rows:
                chunks.append(Chunk(number))
            if marker != "@@":
                chunks[-1].anchors.append(marker.removeprefix("@@ "))
        elif marker == _END_OF_FILE and chunks:
            chunks[-1].at_end = True
        elif chunks and chunks[-1].at_end:
            if marker:
                raise _bad(number, line, f"'{_END_OF_FILE}' closed the chunk before it")
        elif line[:1] in " -+":
            if not chunks:
                chunks.append(Chunk(number))
            chunks[-1].rows.append(ChunkLine(line[:1] or " ", line[1:]))
        else:
            raise _bad(number, line, "every line of a chunk starts with a space, '-' or '+'")
    _check_chunks(section, header, body)
    return section


def _check_chunks(section: FileSection, header: int, body: list[str]) -> None:
    """Refuse an update with no chunk, with too many, or with an empty one."""
    path = section.path
    chunks = section.chunks
    if not chunks:
        raise _bad(
            header, path, "an update needs a chunk. To only move a file, give one of its lines as context"
        )
    if len(chunks) > MAX_CHUNKS:
        raise _bad(header, path, f"more than {MAX_CHUNKS:,} chunks for one file. Split the patch")
    for chunk in chunks:
        if not chunk.rows:
            raise _bad(chunk.line, body[chunk.line - header - 1], "the chunk has no lines")


_READERS = {"Add": _added, "Delete": _deleted, "Update": _updated}


def _bad(number: int, line: str, rule: str) -> PatchError:
    return PatchError(f"Line {number} of the patch ({line[:80]!r}): {rule}.")
