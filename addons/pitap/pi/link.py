"""The messages between the daemon and one bridge: a JSON object per line, in both directions.

A message with a method is a call; with an id as well, it wants an answer under that id.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from pitap.util.errors import PitapError


class Gone(PitapError):
    """The session ended before it could answer."""

    def __init__(self) -> None:
        super().__init__("The pi session has ended.")


class Message(msgspec.Struct):
    """A call, an answer or a cancellation."""

    id: int | None = None
    method: str | None = None
    args: list[Any] = []
    result: Any = None
    error: str | None = None
    # The id of a call that is no longer wanted.
    cancel: int | None = None


decode = msgspec.json.Decoder(Message).decode
_encode = msgspec.json.Encoder(enc_hook=str).encode


class Link:
    """The daemon's end of the connection to one bridge. Its counterpart is in bridge/link.ts."""

    def __init__(self) -> None:
        self.closed = False
        self._outbox: dict[object, bytes] = {}
        self._filled = asyncio.Event()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._ids = itertools.count(1)

    def send(self, message: dict[str, Any], slot: str | None = None) -> None:
        """Queue a message.

        One for a slot replaces the one still waiting there, so a stopped pi piles up no frames.
        """
        if not self.closed:
            self._outbox[slot or object()] = _encode(message) + b"\n"
            self._filled.set()

    def tell(self, method: str, *args: object, slot: str | None = None) -> None:
        """Call a method of the bridge, and wait for nothing."""
        self.send({"method": method, "args": args}, slot)

    async def ask(self, method: str, *args: object) -> Any:
        """Call a method of the bridge, and return its answer. Raises Gone if the session ends first."""
        if self.closed:
            raise Gone
        number = next(self._ids)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self.send({"id": number, "method": method, "args": args})
            return await self._waiting[number]
        finally:
            del self._waiting[number]

    def answered(self, message: Message) -> None:
        """Hand an answer to the `ask` that waits for it."""
        waiter = self._waiting.get(message.id or 0)
        if waiter is None or waiter.done():
            return
        if message.error is None:
            waiter.set_result(message.result)
        else:
            waiter.set_exception(PitapError(f"pi refused: {message.error}"))

    async def write_to(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        """Write the queued messages as they come, until cancelled."""
        while await self._filled.wait():
            self._filled.clear()
            batch = b"".join(self._outbox.values())
            self._outbox.clear()
            await write(batch)

    def close(self) -> None:
        self.closed = True
        for waiter in self._waiting.values():
            if not waiter.done():
                waiter.set_exception(Gone())
