"""The hub's credentials and HTTP client. httpx is loaded only when a call is about to be made."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pitap.app.hub import Hub
from pitap.app.signals import Signal
from pitap.backend.credentials import Credential, Credentials

if TYPE_CHECKING:
    from pitap.backend.client import Client


class Backend:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._client: Client | None = None
        self._loading = asyncio.Lock()
        self.credentials = Credentials()
        # Every answer to one of pitap's own calls: credential, status, headers and `error` object.
        self.answered = Signal[[Credential, int, Mapping[str, str], Mapping[str, Any]]](hub.faults)

    async def client(self) -> "Client":
        async with self._loading:
            if self._client is None:
                module = await self._hub.load("pitap.backend.client")
                client: Client = await asyncio.to_thread(
                    module.prepared, self.credentials, self.answered.send
                )
                self._hub.closing.push_async_callback(client.close)
                self._client = client
        return self._client
