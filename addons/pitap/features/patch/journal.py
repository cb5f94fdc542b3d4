"""Notes on work in progress, from which another process can undo it after a crash."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
import portalocker

from pitap.util.files import private_folder


class Journal[T]:
    """The records of one piece of work, a line each. It is locked for as long as its process has it open."""

    def __init__(self, path: Path, file: BinaryIO, records: list[T]) -> None:
        self.records = records
        self._path = path
        self._file = file

    def add(self, record: T) -> None:
        self._file.write(msgspec.json.encode(record, enc_hook=str) + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())
        self.records.append(record)

    def close(self) -> None:
        """Leave the journal for `Journals.abandoned` to find."""
        self._file.close()

    def discard(self) -> None:
        # Emptied while still locked, so that nobody takes finished work for abandoned.
        self._file.truncate(0)
        self._file.close()
        self._path.unlink(missing_ok=True)


class Journals[T]:
    """The journals of one workspace."""

    def __init__(self, state: Path, workspace: str, record_type: type[T]) -> None:
        self._folder = state / "unfinished-patches"
        self._prefix = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:32]
        self._decoder = msgspec.json.Decoder(record_type, dec_hook=lambda kind, text: kind(text))

    def begin(self) -> Journal[T]:
        private_folder(self._folder.parent)
        path = private_folder(self._folder) / f"{self._prefix}-{os.urandom(8).hex()}"
        path.touch(mode=0o600, exist_ok=False)
        file = path.open("r+b")
        portalocker.lock(file, portalocker.LockFlags.EXCLUSIVE)
        return Journal(path, file, [])

    def abandoned(self) -> Iterator[Journal[T]]:
        """Each journal whose work was neither finished nor undone."""
        for path in self._folder.glob(f"{self._prefix}-*"):
            try:
                file = path.open("r+b")
            except FileNotFoundError:
                continue
            with file:
                try:
                    portalocker.lock(
                        file, portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING
                    )
                except portalocker.LockException:
                    continue
                # A line without its end was being written, so its step had not begun.
                lines = file.read().split(b"\n")[:-1]
                try:
                    records = [self._decoder.decode(line) for line in lines]
                except msgspec.DecodeError:
                    # A damaged journal is no guide to undoing anything, and must not hold up later work.
                    continue
                if records:
                    yield Journal(path, file, records)
