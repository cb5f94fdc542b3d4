"""Each Codex account's model catalog: kept on disk, and refreshed in the background."""

import asyncio
import time
from contextlib import suppress

import msgspec

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.tiers import catalog
from pitap.app.tiers.catalog import LiveCatalog
from pitap.app.tiers.tiering import Tiering
from pitap.backend import account as endpoints
from pitap.backend.errors import BadAnswer, LoginError
from pitap.util.files import write_atomically

MAX_AGE_SECONDS = 3600
RETRY_SECONDS = 300


class Catalogs:
    """Fetches and keeps the model catalog of each Codex account."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._folder = hub.paths.state / "catalogs"
        self._known: dict[str, LiveCatalog] = {}
        self._fetching: dict[str, asyncio.Task[None]] = {}
        self._asked: dict[str, tuple[float, str]] = {}
        for path in self._folder.glob("*.json"):
            # An unreadable copy is fetched again.
            with suppress(OSError, msgspec.DecodeError):
                self._adopt(path.stem, msgspec.json.decode(path.read_bytes(), type=LiveCatalog))

    def cached(self, account: str) -> LiveCatalog | None:
        return self._known.get(account)

    async def get(self, account: str) -> LiveCatalog | None:
        """An account's catalog. It waits for one only when there is no copy at all, and never raises."""
        self.keep_fresh(account)
        if account not in self._known and account in self._fetching:
            await asyncio.wait([self._fetching[account]])
        return self.cached(account)

    def keep_fresh(self, account: str) -> None:
        """Start a refresh if one is due. Returns at once."""
        now = time.time()
        version = self._hub.settings.get().usage.catalog_version
        known = self._known.get(account)
        if known and known.client_version == version and 0 <= now - known.fetched_at < MAX_AGE_SECONDS:
            return
        asked_at, asked_for = self._asked.get(account, (0, ""))
        if asked_for != version or not 0 <= now - asked_at < RETRY_SECONDS:
            self._asked[account] = (now, version)
            self._fetching[account] = self._hub.spawn(self._fetch(account, version), "model catalog")

    async def _fetch(self, account: str, version: str) -> None:
        backend = self._hub.service(Backend)
        # Without a login for the account, such as another client's, there is no catalog.
        try:
            credential = await backend.credentials.of_account(account)
        except LoginError:
            return
        models = catalog.parse(await endpoints.catalog(await backend.client(), credential, version))
        if not models:
            raise BadAnswer(
                "The Codex model catalog came back empty, so it is ignored. "
                "Set usage.catalog_version to the version of a current Codex CLI."
            )
        fetched = LiveCatalog(time.time(), version, models)
        self._adopt(account, fetched)
        for session in self._hub.sessions:
            if session.login == "codex" and session.account == account:
                self._hub.hooks.session_changed.send(session)
        await asyncio.to_thread(
            write_atomically, self._folder / f"{account}.json", msgspec.json.encode(fetched)
        )

    def _adopt(self, account: str, live: LiveCatalog) -> None:
        self._known[account] = live
        self._hub.service(Tiering).catalogs[account] = live.capabilities()
