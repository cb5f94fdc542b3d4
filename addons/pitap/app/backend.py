"""The hub's credentials and HTTP client. httpx is loaded only when a call is about to be made."""

import asyncio
from typing import TYPE_CHECKING

from pitap.app.hub import Hub
from pitap.backend.credentials import Credentials

if TYPE_CHECKING:
    from pitap.backend.client import Client


class Backend:
    """What pitap's own calls need: the credentials, and one HTTP client."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._client: Client | None = None
        self._loading = asyncio.Lock()
        self.credentials = Credentials(hub.paths)

    async def client(self) -> Client:
        async with self._loading:
            if self._client is None:
                for get_ready in self._hub.hooks.before_own_calls:
                    await get_ready()
                module = await self._hub.load("pitap.backend.client")
                client: Client = await asyncio.to_thread(
                    module.prepared, self.credentials, self._hub.hooks.own_call_answered.send
                )
                self._hub.closing.push_async_callback(client.close)
                self._client = client
        return self._client
