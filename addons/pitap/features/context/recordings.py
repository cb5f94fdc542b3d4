"""Sessions on disk, for `history.record`: a private file each, with one update on a line."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from pitap.features.context.records import Cursor, Update
from pitap.features.context.transcript import Transcript
from pitap.settings.proxy import HistorySettings
from pitap.util.errors import PitapError
from pitap.util.files import private_folder, write_atomically

_decode = msgspec.json.Decoder(Update).decode


class Recordings:
    """The folder of recordings. For one thread only."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, session: str) -> Path:
        # A client chooses the session's id, so it is no safe file name.
        return self._folder / f"{hashlib.sha256(session.encode()).hexdigest()[:32]}.jsonl"

    def has(self, session: str) -> bool:
        """Whether a session has a recording."""
        return self._path(session).exists()

    def load(self, session: str) -> tuple[Transcript, bool]:
        """A session as far as it is readable, and whether its file can be continued as it is."""
        transcript = Transcript(session)
        try:
            with self._path(session).open("rb") as file:
                for line in file:
                    transcript.apply(_decode(line))
                    if not line.endswith(b"\n"):
                        return transcript, False
        except OSError, ValueError, IndexError, msgspec.DecodeError:
            return transcript, False
        return transcript, True

    def save(self, transcript: Transcript, saved: Cursor | None, limits: HistorySettings) -> Cursor:
        """Append what is new since `saved`, or without it write the whole. Returns the new cursor."""
        path = self._path(transcript.session)
        is_continued = saved is not None and path.exists()
        update = transcript.since(saved if saved and is_continued else Cursor())
        line = msgspec.json.encode(update) + b"\n"
        size = len(line)
        if is_continued:
            size += path.stat().st_size
        if size > limits.record_megabytes * 2**20:
            raise PitapError("A session is larger than history.record_megabytes, so its recording has ended.")
        private_folder(self._folder)
        if is_continued:
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(line)
        else:
            write_atomically(path, line)
        return update.cursor

    def prune(self, limits: HistorySettings) -> None:
        """Delete the recordings that are too old, and the least recently active beyond the size limit."""
        files = []
        for path in self._folder.glob("*.jsonl"):
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
        oldest = time.time() - limits.record_days * 86400
        total = 0
        for status, path in sorted(files, key=lambda file: file[0].st_mtime, reverse=True):
            total += status.st_size
            if status.st_mtime < oldest or total > limits.record_megabytes * 2**20:
                path.unlink(missing_ok=True)
