"""Reads what is new in one session file."""

import codecs
import functools
import json
import os
import zlib
from compression import zstd
from dataclasses import dataclass, field
from io import BufferedIOBase, BufferedReader, FileIO
from pathlib import Path
from typing import Any

import msgspec

from pitap.features.history.codex_files import CodexFile
from pitap.features.history.pi_files import PiFile
from pitap.features.history.records import ImportedTurn
from pitap.util.text import plain

# A line holds one message with its pictures. OpenAI takes no request that is near this.
MAX_LINE_BYTES = 256 * 2**20
_BUFFER_BYTES = 2**18
# So many bytes before the bookmark tell whether a file was rewritten.
_CHECKED_BYTES = 256
# A line names its type within this.
_HEAD_BYTES = 200
_BAD_LINE = (ValueError, OverflowError, RecursionError)


class Unreadable(Exception):
    """A file cannot be read at all. The text says why."""


class Bookmark(msgspec.Struct):
    """How far a file has been read."""

    # The size and the time of change that it had then.
    version: tuple[int, int]
    offset: int = 0
    checksum: int = 0
    lines: int = 0
    damaged_lines: int = 0
    first_damaged_line: int | None = None
    state: PiFile | CodexFile | None = None


@dataclass
class Excerpt:
    """The turns after a file's old bookmark, and its new one."""

    bookmark: Bookmark
    turns: list[ImportedTurn] = field(default_factory=list)
    bytes_read: int = 0


def version_of(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def read(path: Path, earlier: Bookmark | None) -> Excerpt:
    """Read on from a bookmark, or from the start if the file is no longer the same. Raises Unreadable."""
    try:
        version = version_of(path.stat())
        with _open(path) as file:
            bookmark = Bookmark(version)
            if earlier and _checksum(file, earlier.offset) == earlier.checksum:
                bookmark = msgspec.structs.replace(earlier, version=version)
            start = file.seek(bookmark.offset)
            turns = _read_lines(file, bookmark)
            bookmark.checksum = _checksum(file, bookmark.offset)
            return Excerpt(bookmark, turns, bookmark.offset - start)
    except OSError as error:
        raise Unreadable(error.strerror or "it cannot be read") from error
    except (zstd.ZstdError, EOFError) as error:
        raise Unreadable("its compressed data is damaged") from error


def _open(path: Path) -> BufferedIOBase:
    if path.suffix.lower() == ".zst":
        return zstd.ZstdFile(path)
    return BufferedReader(FileIO(path), _BUFFER_BYTES)


def _checksum(file: BufferedIOBase, offset: int) -> int:
    start = file.seek(max(0, offset - _CHECKED_BYTES))
    return zlib.crc32(file.read(max(0, offset - start)))


def _read_lines(file: BufferedIOBase, bookmark: Bookmark) -> list[ImportedTurn]:
    turns = []
    for line in iter(functools.partial(file.readline, MAX_LINE_BYTES), b""):
        if len(line) == MAX_LINE_BYTES:
            raise Unreadable(f"line {bookmark.lines + 1:,} is longer than {MAX_LINE_BYTES >> 20} MiB")
        try:
            turn = _take(bookmark, line)
        except _BAD_LINE:
            if line.startswith(b"{") and not line.endswith(b"\n"):
                # It is still being written.
                break
            if bookmark.state is None:
                raise Unreadable("it is not a session of pi or Codex CLI") from None
            bookmark.damaged_lines += 1
            bookmark.first_damaged_line = bookmark.first_damaged_line or bookmark.lines + 1
        else:
            if turn:
                turns.append(turn)
        bookmark.offset += len(line)
        bookmark.lines += line.endswith(b"\n")
    return turns


def _take(bookmark: Bookmark, line: bytes) -> ImportedTurn | None:
    state = bookmark.state
    if state is None:
        bookmark.state = _begin(line.removeprefix(codecs.BOM_UTF8))
        return None
    if line.find(state.BULK, 0, _HEAD_BYTES) >= 0 and line.endswith(b"}\n"):
        # Most of a file is in such lines, and they hold no usage.
        return None
    entry: Any
    try:
        entry = _decoder(state.ENTRY).decode(line)
    except _BAD_LINE:
        entry = _decode_leniently(line, state)
    return state.take(entry) if entry else None


def _begin(line: bytes) -> PiFile | CodexFile | None:
    """The reader that a file's first line calls for."""
    if not line.strip():
        return None
    header = _parse(line)
    state: PiFile | CodexFile | None = PiFile.begin(msgspec.convert(header, PiFile.ENTRY))
    if state is None:
        state = CodexFile.begin(msgspec.convert(header, CodexFile.ENTRY))
    if state is None:
        raise ValueError("no header")
    return state


@functools.cache
def _decoder(entry_type: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(entry_type)


def _decode_leniently(line: bytes, state: PiFile | CodexFile) -> object:
    """For a line that the quick decoder refuses: one with half an emoji, or of a type that is not ours."""
    if not line.strip():
        return None
    fields = _parse(line)
    if fields.get("type") not in state.TYPES:
        return None
    return msgspec.convert(fields, state.ENTRY)


def _parse(line: bytes) -> dict[str, Any]:
    fields = json.loads(line.decode(errors="replace"), object_hook=_with_plain_texts)
    if not isinstance(fields, dict):
        raise ValueError("no object")
    return fields


def _with_plain_texts(fields: dict[str, Any]) -> dict[str, Any]:
    """SQLite cannot store half an emoji."""
    return {plain(name): plain(value) if isinstance(value, str) else value for name, value in fields.items()}
