"""The server's half of a relayed WebSocket, on its way to the client."""

from typing import Protocol

from pitap.wire import frames
from pitap.wire.frames import Message
from pitap.wire.payload import MAX_BODY


class Watcher(Protocol):
    """Takes what the server says."""

    def take_event(self, event: bytes) -> bool:
        """Whether the client is to get the event. False is allowed only during `screening`."""

    def take_close(self, code: int) -> None:
        """The server has sent a close frame."""

    def mark_unreadable(self, cause: str | Exception) -> None:
        """Nothing more can be read."""


class ServerFrames:
    """Reads the server's messages, and passes its bytes on as they came.

    While `screening`, a message is held until it is whole, and the watcher may drop it.
    """

    def __init__(self, watcher: Watcher) -> None:
        self.readable = True
        self.screening = False
        self._watcher = watcher
        self._reader = frames.MessageReader(MAX_BODY)
        self._inflater = frames.Inflater(MAX_BODY)
        # Later messages may refer back to a compressed one that was dropped, so they go on inflated.
        self._inflating_for_client = False
        self._own_frames = b""

    def screen(self) -> bool:
        """Start screening, unless the client has part of a message already."""
        self.screening = self.readable and self._reader.between_messages
        return self.screening

    def feed(self, data: bytes) -> bytes | None:
        """The bytes for the client, or None if it can be given no more. Never raises."""
        if not self.readable:
            return data
        was_holding = self._holding
        passed = [self._pass(message) for message in self._reader.feed(data)]
        if self.readable and self._reader.failure:
            self._give_up(self._reader.failure)
        if not was_holding:
            return data
        if self._inflating_for_client and not self.readable:
            return None
        if not self._holding:
            passed.append(self._reader.unread())
        return b"".join(passed)

    def add_own(self, event: bytes) -> None:
        """Queue an event of pitap's own for the client."""
        self._own_frames += frames.frame(event)

    def take_own(self) -> bytes:
        """pitap's own frames, once they can be sent without splitting one of the server's."""
        if self.readable and not self._reader.between_messages:
            return b""
        own_frames = self._own_frames
        self._own_frames = b""
        return own_frames

    @property
    def _holding(self) -> bool:
        return self.readable and (self.screening or self._inflating_for_client)

    def _pass(self, message: Message) -> bytes:
        if not self.readable:
            return message.raw
        try:
            return self._read(message)
        except Exception as error:
            self._give_up(error)
            return message.raw

    def _read(self, message: Message) -> bytes:
        if message.opcode == frames.CLOSE:
            self._watcher.take_close(message.close_code)
        if message.opcode >= frames.CLOSE:
            return message.raw
        event = self._inflater.content(message)
        if not self._watcher.take_event(event):
            self._inflating_for_client |= message.compressed
            return b""
        if message.compressed and self._inflating_for_client:
            return frames.frame(event, opcode=message.opcode)
        return message.raw

    def _give_up(self, cause: str | Exception) -> None:
        self.readable = False
        self._watcher.mark_unreadable(cause)
