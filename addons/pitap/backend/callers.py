"""The pi profiles that have called, so that background work can find an account's login and proxy."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pitap.backend.errors import LoginError
from pitap.backend.profiles import Profile
from pitap.store.known_profiles import KnownProfiles
from pitap.store.paths import Paths
from pitap.util.bounded import remember
from pitap.wire.identity import Identity, RunningPi
from pitap.wire.routes import Route

_REMEMBERED_PROFILES = 64
# Work that a call sets off, such as reading the quota, begins within this time.
_CALL_SECONDS = 30


class _Visit(NamedTuple):
    identity: Identity
    at: float


class Callers:
    """Remembers each profile's latest caller. Only the profile's path outlives the process."""

    def __init__(self, paths: Paths) -> None:
        self._known = KnownProfiles(paths)
        self._visits: dict[Path, _Visit] = {}
        self._pis: list[tuple[Path, RunningPi]] = []
        self._stored_accounts: set[str] = set()
        # The routes on which the latest call could not connect.
        self.unreachable: set[Route] = set()

    async def open(self, identity: Identity) -> Profile:
        """Read a caller's profile, and remember the caller."""

        def read() -> Profile:
            profile = Profile(identity)
            if profile.accounts():
                self._known.add(profile.folder)
            return profile

        profile = await asyncio.to_thread(read)
        self._stored_accounts.update(profile.accounts())
        visit = _Visit(replace(identity, pi=None), time.monotonic())
        remember(self._visits, identity.profile, visit, _REMEMBERED_PROFILES)
        return profile

    async def profiles(self) -> list[Profile]:
        """Every known profile that can be read, the latest caller's first."""
        profiles = await asyncio.to_thread(self._read_all, dict(reversed(self._visits.items())))
        for profile in profiles:
            self._stored_accounts.update(profile.accounts())
        return profiles

    def ever_stored(self, account: str) -> bool:
        """Whether this Codex account has been seen in any auth.json."""
        return account in self._stored_accounts

    def pi_started(self, profile: Path, pi: RunningPi) -> None:
        self._pis.append((profile, pi))

    def pi_ended(self, profile: Path, pi: RunningPi) -> None:
        self._pis.remove((profile, pi))

    def running_pi(self, profile: Path) -> RunningPi | None:
        return next((pi for folder, pi in self._pis if folder == profile), None)

    def _read_all(self, visits: dict[Path, _Visit]) -> list[Profile]:
        own = Identity.own()
        profiles = []
        for folder in dict.fromkeys([*visits, own.profile, *self._known.all()]):
            with suppress(LoginError):
                profiles.append(self._read(folder, visits.get(folder)))
        return profiles

    def _read(self, folder: Path, visit: _Visit | None) -> Profile:
        if visit:
            profile = Profile(visit.identity)
            is_recent = time.monotonic() - visit.at < _CALL_SECONDS
            # One command with a wrong proxy must not cut the account's background work off for good.
            if is_recent or profile.route not in self.unreachable:
                return profile
        return Profile(Identity(folder, {}))
