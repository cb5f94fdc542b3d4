"""The hub's credentials and HTTP client. httpx is loaded only when a call is about to be made."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pitap.app.hub import Hub
from pitap.backend.credentials import Credential, Credentials

if TYPE_CHECKING:
    from pitap.backend.client import Client


class Backend:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._client: Client | None = None
        self._loading = asyncio.Lock()
        self.credentials = Credentials(hub.paths)

    async def client(self) -> Client:
        async with self._loading:
            if self._client is None:
                quota = await self._hub.load("pitap.app.quota")
                # A reading from a call is merged into the stored one, so that has to be there first.
                await self._hub.service(quota.Quota).restore()
                module = await self._hub.load("pitap.backend.client")
                client: Client = await asyncio.to_thread(module.prepared, self.credentials, self._answered)
                self._hub.closing.push_async_callback(client.close)
                self._client = client
        return self._client

    def _answered(self, credential: Credential, headers: Mapping[str, str], error: Mapping[str, Any]) -> None:
        """pitap's own calls bring quota readings too, with or without a daemon."""
        from pitap.app.quota import Quota

        try:
            self._hub.service(Quota).observe(credential.login, credential.account, headers, error)
        except Exception as fault:
            self._hub.faults.report("observer", fault)
