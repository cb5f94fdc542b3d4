"""An account's attempts at reset credits, and its armed credit.

Not in the ledger: a key has to be on the disk before its request leaves, and must never be pruned.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from pitap.features.resets.attempts import Attempt, Records
from pitap.store.paths import Paths
from pitap.util.errors import PitapError
from pitap.util.files import locked, write_atomically


class RecordFile:
    """One account's records, as a JSON file in the state folder."""

    def __init__(self, paths: Paths, account: str) -> None:
        self.path = paths.state / "resets" / f"{account}.json"

    def read(self) -> Records:
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=Records)
        except FileNotFoundError:
            return Records()
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise PitapError(
                f"Cannot read {self.path}: {error}. It holds the keys of earlier attempts at reset credits; "
                "repair it or move it away."
            ) from None

    def arm(self, credit_id: str | None) -> str | None:
        """Arm a credit, or none, and return the one armed before. Blocks, like `save`: use a thread."""
        with self._editing() as records:
            before = records.armed
            records.armed = credit_id
        return before

    def save(self, attempt: Attempt) -> None:
        """Add or update an attempt. Once its outcome is known, its credit is no longer armed."""
        with self._editing() as records:
            attempts = {stored.key: stored for stored in records.attempts}
            earlier = attempts.get(attempt.key)
            # Of two retries at once, the one that failed must not erase what the other learned.
            if not earlier or _certainty(attempt) >= _certainty(earlier):
                attempts[attempt.key] = attempt
            records.attempts = list(attempts.values())
            if attempt.settled and records.armed == attempt.credit_id:
                records.armed = None

    @contextmanager
    def _editing(self) -> Iterator[Records]:
        try:
            with locked(self.path.with_suffix(".lock")):
                records = self.read()
                yield records
                write_atomically(self.path, msgspec.json.format(msgspec.json.encode(records)))
        except OSError as error:
            raise PitapError(f"Cannot write {self.path}: {error.strerror}.") from None


def _certainty(attempt: Attempt) -> tuple[bool, bool]:
    return attempt.spent, attempt.settled
