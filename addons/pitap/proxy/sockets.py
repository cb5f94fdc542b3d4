"""The turns on one WebSocket: edits each `response.create`, and watches the answers pass."""

from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from pitap.app.hub import Hub
from pitap.app.tiering import ROUTING_HINT
from pitap.app.turns import LiveTurn, Turns
from pitap.core import frames
from pitap.core.draft import Draft
from pitap.core.errors import Refused
from pitap.core.frames import Message
from pitap.core.payload import MAX_BODY
from pitap.core.turn import Change, Closer, Origin
from pitap.proxy.requests import Outgoing, error_json, read, squeeze

# Messages up to this size are counted as turns, even when they are too large to edit.
_MAX_HELD = 4 * MAX_BODY
# The clients that answer our errors by reconnecting and sending their whole history.
_RECONNECTS = ("pi", "codex")


@dataclass
class Handshake:
    origin: Origin
    url: str
    request_headers: list[tuple[str, str]]
    # The routing hint, if pitap set it.
    hint: Change | None
    response_headers: list[tuple[str, str]] = field(default_factory=list)
    extensions: str = ""
    is_stale: Callable[[], bool] = bool


class SocketTurns:
    def __init__(
        self, hub: Hub, handshake: Handshake, show: Callable[[bool, bytes], None] | None = None
    ) -> None:
        """`show` is given each message, and whether the client sent it."""
        self._hub, self._handshake, self._show = hub, handshake, show
        self._up, self._down = frames.MessageReader(_MAX_HELD), frames.MessageReader(MAX_BODY)
        self._inflate_up, self._inflate_down = frames.Inflater(MAX_BODY), frames.Inflater(MAX_BODY)
        self._deflater: frames.Deflater | None = None
        self._live: deque[LiveTurn] = deque()
        self._ours = b""
        self._previous_edits: dict[str, bytes | None] | None = None
        self._watching = True

    def from_server(self, data: bytes) -> None:
        if not self._watching:
            return
        try:
            for message in self._down.feed(data):
                if message.opcode < frames.CLOSE:
                    self._event(self._inflate_down.content(message))
                elif message.opcode == frames.CLOSE:
                    self._end_turns("server", message.close_code)
            if self._down.failure:
                self._lose_sight(self._down.failure)
        except Exception as error:
            self._lose_sight(error)

    def _event(self, content: bytes) -> None:
        if self._live:
            self._live[0].event(content)
            if self._live[0].ended:
                self._live.popleft()
        if self._show:
            self._show(False, content)

    def _lose_sight(self, cause: str | Exception) -> None:
        self._watching = False
        self._hub.faults.report("observer", cause)
        while self._live:
            self._live.popleft().lose_sight()

    def for_client(self) -> bytes:
        if not (self._ours and (self._down.between_messages or not self._watching)):
            return b""
        ours, self._ours = self._ours, b""
        return ours

    def closed(self, by: Closer) -> None:
        self._end_turns(by, 1006)

    def _end_turns(self, by: Closer, code: int) -> None:
        while self._live:
            self._live.popleft().close(by, code)

    def from_client(self, data: bytes) -> Awaitable[bytes | None] | None:
        if self._up.failure:
            return self._forward([], data)
        messages = self._up.feed(data)
        if self._up.failure:
            self._hub.faults.report("uneditable request", self._up.failure)
            return self._forward(messages, self._up.unread())
        return self._forward(messages) if messages else None

    async def _forward(self, messages: list[Message], unread: bytes = b"") -> bytes | None:
        pieces = []
        for message in messages:
            if message.opcode == frames.CLOSE:
                self._end_turns("client", message.close_code)
            piece = message.raw if message.opcode >= frames.CLOSE else await self._request(message)
            if piece is None:
                return None
            pieces.append(piece)
        return b"".join([*pieces, unread] if unread else pieces)

    async def _request(self, message: Message) -> bytes | None:
        """The frames to send for one message of the client's. None if there is no way to send it."""
        hub, origin = self._hub, self._handshake.origin
        size = 8 * len(message.data) if message.compressed else 0
        content = payload = outgoing = None
        edited = False
        try:
            content = await squeeze(size, self._inflate_up.content, message)
            payload = read(content)
            if payload.text("type") == "response.create":
                draft = hub.service(Turns).draft(origin, payload)
                if code := self._reason_to_reconnect(draft):
                    return self._answer(message, code, "pitap: the tier or model changed; reconnect.")
                result = draft.result()
                outgoing, content, edited = Outgoing(origin, result, draft), result.body, bool(draft.updates)
                draft.changes += [self._handshake.hint] if self._handshake.hint else []
        except Refused as refusal:
            return self._answer(message, "pitap_refused", str(refusal))
        except Exception as error:
            outgoing = Outgoing.untouched(hub, origin, payload, error)
        # Once the server's view of the compressed stream differs from the client's, all is re-encoded.
        if not edited and not (message.compressed and self._deflater):
            sent = message.raw
        elif content is None:
            return None
        else:
            data = await squeeze(size, self._compressor().deflate, content) if message.compressed else content
            sent = frames.frame(data, opcode=message.opcode, compressed=message.compressed, masked=True)
        if outgoing:
            self._begin(outgoing)
        if self._show and content:
            self._show(True, content)
        return sent

    def _compressor(self) -> frames.Deflater:
        self._deflater = self._deflater or frames.Deflater(self._handshake.extensions)
        return self._deflater

    def _answer(self, dropped: Message, code: str, text: str) -> bytes:
        """Answer in the server's place, and send it nothing."""
        self._ours += frames.frame(error_json(code, text))
        if dropped.compressed:
            self._compressor()
        return b""

    def _reason_to_reconnect(self, draft: Draft) -> str | None:
        """The error code that makes the client start afresh, if this socket cannot carry the request."""
        edits = {key: raw and bytes(raw) for key, raw in draft.updates.items() if key != "input"}
        previous, self._previous_edits = self._previous_edits, edits
        if draft.origin.client not in _RECONNECTS or not draft.editable or self._live:
            return None
        hint = self._handshake.hint
        wrong_hint = hint is not None and hint.after != draft.headers.get(ROUTING_HINT)
        # The client cannot see our edits, and whether they may change within a continuation is unknown.
        continues = draft.payload.text("previous_response_id") is not None
        changed = continues and previous is not None and edits != previous
        if not (wrong_hint or changed or self._handshake.is_stale()):
            return None
        self._previous_edits = previous
        if draft.session:
            draft.session.model = draft.model
        self._hub.signals.traffic_expected.send(draft.origin.host)
        return "previous_response_not_found" if continues else "websocket_connection_limit_reached"

    def _begin(self, outgoing: Outgoing) -> None:
        try:
            live = outgoing.begin(self._hub, self._handshake.url, self._handshake.request_headers)
            live.exchange.response_headers = self._handshake.response_headers
            self._live.append(live)
            if not self._watching:
                self._live.pop().lose_sight()
        except Exception as error:
            self._hub.faults.report("observer", error)
