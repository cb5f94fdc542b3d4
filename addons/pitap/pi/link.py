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
    def __init__(self) -> None:
        super().__init__("The pi session has ended.")


class Message(msgspec.Struct):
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
    def __init__(self) -> None:
        self.closed = False
        self._outbox: dict[object, bytes] = {}
        self._filled = asyncio.Event()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._ids = itertools.count(1)

    def send(self, message: dict[str, Any], slot: str | None = None) -> None:
        """A message for a slot replaces the one still waiting there, so a stopped pi piles up no frames."""
        if not self.closed:
            self._outbox[slot or object()] = _encode(message) + b"\n"
            self._filled.set()

    def tell(self, method: str, *args: object, slot: str | None = None) -> None:
        self.send({"method": method, "args": args}, slot)

    async def ask(self, method: str, *args: object) -> Any:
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
        waiter = self._waiting.get(message.id or 0)
        if waiter is None or waiter.done():
            return
        if message.error is None:
            waiter.set_result(message.result)
        else:
            waiter.set_exception(PitapError(f"pi refused: {message.error}"))

    async def write_to(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        while await self._filled.wait():
            self._filled.clear()
            batch, self._outbox = self._outbox, {}
            await write(b"".join(batch.values()))

    def close(self) -> None:
        self.closed = True
        for waiter in self._waiting.values():
            if not waiter.done():
                waiter.set_exception(Gone())
