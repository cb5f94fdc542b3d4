"""The guard against spending two reset credits, shared with the pi-better-openai extension.

Both programs use these files and this protocol, so neither name nor format is ours to change.
Whatever cannot be read or understood refuses the attempt.
"""

import hashlib
import json
import math
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pitap.features.resets.model import PERIOD, Credit
from pitap.util.errors import PitapError
from pitap.util.files import locked, private_folder, write_atomically
from pitap.util.text import format_duration

_HASH = re.compile(r"[0-9a-f]{64}")


class GuardRefused(PitapError):
    """The guard allows no attempt now."""


def _hash(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()


@dataclass(frozen=True)
class GuardState:
    """The hashes of the credits that were tried, and when the next attempt is allowed."""

    blocked_until: float = 0
    latest: str | None = None
    attempted: tuple[str, ...] = ()

    def __contains__(self, credit_id: object) -> bool:
        return isinstance(credit_id, str) and _hash(credit_id) in self.attempted

    def free_at(self, credit_id: str, *, again: bool = False) -> float:
        """When the pause after the last attempt ends for this credit."""
        if again and self.latest == _hash(credit_id):
            return 0
        return self.blocked_until

    def check(self, credit_id: str, now: float, *, again: bool = False) -> None:
        """Raise unless an attempt is allowed. With `again`, the credit's own reservation does not count."""
        if credit_id in self and not again:
            raise GuardRefused(
                "This credit was tried once already, so it is blocked on this machine. "
                "See `pitap resets history`; `pitap resets retry` repeats an attempt of unknown outcome."
            )
        if self.free_at(credit_id, again=again) > now:
            raise GuardRefused(
                "Another reset credit was tried less than ten minutes ago. "
                f"Try again in {format_duration(self.blocked_until - now)}."
            )


class Guard:
    """One account's guard, in one pi profile.

    pitap takes the shared lock only while it holds `own_lock`, which the system releases when a process dies,
    and signs it with that path. So a signed lock that it finds there is an orphan, which it takes over.
    """

    def __init__(self, account_id: str, own_lock: Path, profile: Path) -> None:
        if not account_id.strip():
            raise GuardRefused("The login names no account. Run `/login openai-codex` in pi.")
        self.path = profile / "pi-better-openai" / "reset-redemptions" / f"{_hash(account_id)}.json"
        self.lock = self.path.with_name(f"{self.path.name}.lock")
        self._own_lock = own_lock
        self._signature = os.fsencode(own_lock)

    def problem(self) -> str | None:
        """What stops every attempt until the user mends it, if anything does."""
        try:
            self.read()
        except GuardRefused as refusal:
            return str(refusal)
        if os.path.lexists(self.lock) and not self._lock_is_ours():
            return self._lock_advice()
        return None

    def _lock_is_ours(self) -> bool:
        try:
            return self.lock.is_file() and self.lock.read_bytes() == self._signature
        except OSError:
            return False

    def _lock_advice(self) -> str:
        return (
            "Another process is redeeming a reset credit, or one was killed while it did. "
            f"If this lasts and no pi or pitap is redeeming, delete {self.lock}"
        )

    def read(self) -> GuardState:
        try:
            # Opening a pipe would wait for ever.
            regular = stat.S_ISREG(self.path.stat().st_mode)
            stored = json.loads(self.path.read_bytes()) if regular else None
        except FileNotFoundError:
            return GuardState()
        except OSError as error:
            raise self._unreadable(error.strerror) from None
        except ValueError, RecursionError:
            stored = None
        if not isinstance(stored, dict):
            raise self._unreadable("it is not a file with a JSON object")
        until = stored.get("blockedUntilMs")
        latest = stored.get("creditHash")
        attempted = stored.get("attemptedCreditHashes", [latest])
        if isinstance(until, bool) or not isinstance(until, int | float) or not abs(until) < 1e300:
            raise self._unreadable("blockedUntilMs is not a number")
        if not isinstance(attempted, list) or latest not in attempted or not all(map(_is_hash, attempted)):
            raise self._unreadable("its credit hashes are not valid")
        return GuardState(until / 1000, latest, tuple(attempted))

    def reserve(
        self,
        credit_id: str,
        remember: Callable[[], object],
        *,
        due: Credit | None = None,
        again: bool = False,
    ) -> None:
        """Claim the right to send one request. It is never given back.

        `remember` stores the idempotency key. It runs first, so that no crash leaves a credit blocked
        with no key to settle it. `due` must be in its last ten minutes.
        """
        if not credit_id.strip():
            raise GuardRefused("The credit has no id, and without one the service would pick any credit.")
        try:
            with self._locked():
                state = self.read()
                now = time.time()
                if due and not due.is_due(now):
                    raise GuardRefused("The credit is not in its last ten minutes.")
                state.check(credit_id, now, again=again)
                remember()
                reserved = {
                    "blockedUntilMs": math.ceil((now + PERIOD) * 1000),
                    "creditHash": _hash(credit_id),
                    "attemptedCreditHashes": list(dict.fromkeys([*state.attempted, _hash(credit_id)])),
                }
                write_atomically(self.path, json.dumps(reserved).encode())
        except OSError as error:
            place = error.filename or self.path
            raise GuardRefused(f"Cannot write {place}: {error.strerror}. Nothing was sent.") from None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # The file's existence is the lock. Its age proves nothing: its holder may be asleep.
        private_folder(self.lock.parent)
        with locked(self._own_lock):
            if not self._lock_is_ours():
                self._create_lock()
            try:
                yield
            finally:
                self.lock.unlink(missing_ok=True)

    def _create_lock(self) -> None:
        try:
            descriptor = os.open(self.lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            raise GuardRefused(self._lock_advice()) from None
        # An unsigned lock still works, and must not be left behind for want of space.
        with suppress(OSError), os.fdopen(descriptor, "wb") as file:
            file.write(self._signature)

    def _unreadable(self, cause: str | None) -> GuardRefused:
        return GuardRefused(
            f"No credit is redeemed while {self.path} cannot be read: {cause}. It lists the credits "
            "that were tried. Repair it, or delete it once ten minutes have passed since the last attempt."
        )


def _is_hash(value: object) -> bool:
    return isinstance(value, str) and _HASH.fullmatch(value) is not None
