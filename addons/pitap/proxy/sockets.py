"""The turns on one WebSocket: admits and edits what the client asks for, and watches the answers pass."""

from collections.abc import Awaitable
from urllib.parse import parse_qs, urlsplit

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.tiers.tiering import ROUTING_HINT
from pitap.app.turns import Turns
from pitap.proxy.handshake import Handshake
from pitap.proxy.lanes import Lanes, RealtimeLanes, lane_of
from pitap.proxy.requests import REFUSED, Outgoing, error_json, run_codec
from pitap.proxy.resending import TieredRequest, Unanswered, sets_tier
from pitap.proxy.server_frames import ServerFrames
from pitap.util.errors import Refused
from pitap.util.fields import name
from pitap.wire import frames
from pitap.wire.frames import Message
from pitap.wire.payload import MAX_BODY, Payload
from pitap.wire.turn import Change, Closer

# Messages up to this size are counted as turns, even when they are too large to edit.
_MAX_HELD = 4 * MAX_BODY
# The clients that answer our errors by reconnecting and sending their whole history.
_RECONNECTS = ("pi", "codex")
_CREATE = "response.create"
_STEER = "response.steer"
# The Realtime API answers speech by itself.
_SPEECH = "input_audio_buffer.append"
_ABNORMAL_CLOSURE = 1006
# A carrier sends the whole input again when these change. Other edits may have reshaped that input.
_CARRIER_MAY_CHANGE = ("service_tier", "text")


class _MustReconnect(Exception):
    """The socket cannot carry a request. The text is the error code that makes the client start afresh."""


class SocketTurns:
    """The relay of one socket."""

    def __init__(self, hub: Hub, handshake: Handshake) -> None:
        self._hub = hub
        self._turns = hub.service(Turns)
        self._handshake = handshake
        self._up = frames.MessageReader(_MAX_HELD)
        self._down = ServerFrames(self)
        self._inflate_up = frames.Inflater(MAX_BODY)
        self._deflater: frames.Deflater | None = None
        self._is_realtime = handshake.origin.api == "realtime"
        lanes_class = RealtimeLanes if self._is_realtime else Lanes
        self._lanes = lanes_class(self._begin_unasked)
        self._unanswered = Unanswered(hub)
        self._to_resend: list[TieredRequest] = []
        self._previous_edits: dict[str, bytes | None] | None = None
        self._client_closed = False
        self._refusing_speech = False
        # The turn whose message is being framed.
        self._departing: LiveTurn | None = None

    def from_server(self, data: bytes) -> bytes | None:
        """Watch the server's bytes, and return those for the client. None to close."""
        return self._down.feed(data)

    def take_event(self, event: bytes) -> bool:
        """Give an event to its turn, and say whether the client is to get it too."""
        # What was on its way when the client closed belongs to a turn that has been recorded.
        if self._client_closed:
            return True
        rejected = self._unanswered.rejected_by(event)
        self._down.screening = bool(self._unanswered)
        self._lanes.deliver(event)
        if rejected:
            self._to_resend.append(rejected)
        return not rejected

    def take_close(self, code: int) -> None:
        self._end_turns("server", code)

    def mark_unreadable(self, cause: str | Exception) -> None:
        self._hub.faults.report("observer", cause)
        for live in self._lanes.drain():
            live.mark_unreadable()

    def for_client(self) -> bytes:
        """pitap's own frames, once they can be sent."""
        return self._down.take_own()

    def for_server(self) -> Awaitable[bytes] | None:
        """The work that gives the requests to send again, if there are any."""
        return self._resend() if self._to_resend else None

    async def _resend(self) -> bytes:
        pieces = []
        while self._to_resend:
            rejected = self._to_resend.pop(0)
            original = Outgoing(rejected.draft.origin, rejected.draft.payload)
            outgoing = original.edited(self._hub)
            try:
                self._start_turn(outgoing)
            except Refused as refusal:
                self._tell_refusal(original.payload, str(refusal))
                continue
            body = outgoing.new_body or rejected.draft.payload.body
            pieces.append(self._counted(await self._frame(body, rejected.compressed)))
        return b"".join(pieces)

    def closed(self, by: Closer) -> None:
        """End the turns of a connection that is gone."""
        self._end_turns(by, _ABNORMAL_CLOSURE)

    def _end_turns(self, by: Closer, code: int) -> None:
        for live in self._lanes.drain():
            live.close(by, code)

    def from_client(self, data: bytes) -> Awaitable[bytes | None] | None:
        """The work that gives the bytes to send upstream, or None to close. None if there is no work yet."""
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
                self._client_closed = True
                self._end_turns("client", message.close_code)
            if message.opcode >= frames.CLOSE:
                # A control frame.
                pieces.append(message.raw)
                continue
            piece = await self._request(message)
            if piece is None:
                return None
            pieces.append(piece)
        if unread:
            # These may hold any number of requests, and there is no telling where one could be dropped.
            try:
                await Outgoing(self._handshake.origin).admit(self._hub)
            except Refused:
                return None
            pieces.append(unread)
        return b"".join(pieces)

    async def _request(self, message: Message) -> bytes | None:
        """The frames to send for one message of the client's. None if there is no way to send it."""
        size = 8 * len(message.data) if message.compressed else 0
        content: bytes | None = None

        async def inflate() -> bytes:
            nonlocal content
            content = await run_codec(size, self._inflate_up.content, message)
            return content

        outgoing = await Outgoing.read(self._hub, self._handshake.origin, inflate())
        # Once the server's view of the compressed stream differs from the client's, all is re-encoded.
        must_encode = message.compressed and self._deflater is not None
        if must_encode and content is None:
            return None
        try:
            new_body = await self._take(outgoing, message.compressed)
        except _MustReconnect as code:
            self._down.add_own(error_json(str(code), "pitap: this request needs a new socket; reconnect."))
            return self._drop(message)
        except Refused as refusal:
            self._tell_refusal(outgoing.payload, str(refusal))
            return self._drop(message)
        body = new_body or content or b""
        if not new_body and not must_encode:
            return self._counted(message.raw)
        return self._counted(await self._frame(body, message.compressed, message.opcode))

    def _counted(self, framed: bytes) -> bytes:
        """Record the size of the frames on the turn that they start, if they start one."""
        if self._departing:
            self._departing.exchange.turn.sent_bytes = len(framed)
        self._departing = None
        return framed

    async def _frame(self, body: bytes, compressed: bool, opcode: int = frames.TEXT) -> bytes:
        if compressed:
            body = await run_codec(2 * len(body), self._compressor().deflate, body)
        return frames.frame(body, opcode=opcode, compressed=compressed, masked=True)

    async def _take(self, outgoing: Outgoing, compressed: bool) -> bytes | None:
        """Put a message to the gate if it spends, or may. Returns its edited body, if it has one."""
        message_type = outgoing.payload.text("type") if outgoing.payload else _CREATE
        if message_type == _CREATE and not self._is_realtime:
            return await self._create(outgoing, compressed)
        if message_type == _SPEECH:
            # Speech comes many times a second, so the figures at hand have to do.
            self._turns.admit(outgoing.origin)
            self._refusing_speech = False
        elif message_type in (_CREATE, _STEER):
            await outgoing.admit(self._hub)
            self._lanes.expect_steering()
        return None

    async def _create(self, original: Outgoing, compressed: bool) -> bytes | None:
        await original.prepare(self._hub)
        outgoing = original.edited(self._hub)
        draft = outgoing.draft
        if draft:
            self._check_socket_suits(draft)
        lane = lane_of(original.payload)
        is_queued = self._lanes.is_busy(lane)
        live = self._start_turn(outgoing)
        if is_queued:
            # Sending one of them again would change the order of the answers.
            self._unanswered.forget(lane)
        elif draft and sets_tier(draft) and self._down.screen():
            self._unanswered.add(TieredRequest(live, draft, compressed))
        return outgoing.new_body

    def _start_turn(self, outgoing: Outgoing) -> LiveTurn:
        """Pass the gate and wait for the answer. Raises Refused."""
        if outgoing.draft:
            outgoing.draft.changes += self._header_changes(outgoing.draft)
        live = self._begin(outgoing)
        self._departing = live
        if self._handshake.carrier:
            self._handshake.carrier.expect(live, outgoing.draft)
        if outgoing.draft:
            self._previous_edits = self._edits(outgoing.draft)
        if self._down.readable:
            self._lanes.add(live)
        else:
            live.mark_unreadable()
        return live

    def _header_changes(self, draft: Draft) -> list[Change]:
        """What pitap has changed in the handshake of the socket that the request goes up."""
        if self._handshake.carrier:
            return [Change(header, None, value) for header, value in draft.headers.items()]
        return [self._handshake.hint] if self._handshake.hint else []

    def _edits(self, draft: Draft) -> dict[str, bytes | None]:
        """The edits that must stay the same within a continuation."""
        ignored = ["input"]
        if self._handshake.carrier:
            ignored += _CARRIER_MAY_CHANGE
        return {key: raw and bytes(raw) for key, raw in draft.updates.items() if key not in ignored}

    def _check_socket_suits(self, draft: Draft) -> None:
        """Raises _MustReconnect if the request needs a new socket, and its client would open one."""
        if draft.origin.client not in _RECONNECTS or not draft.editable or self._lanes:
            return
        hint = self._handshake.hint
        if self._handshake.carrier:
            is_wrong_socket = not self._handshake.carrier.suits(draft)
        else:
            is_wrong_socket = hint is not None and hint.after != draft.headers.get(ROUTING_HINT)
        # The client cannot see our edits, and whether they may change within a continuation is unknown.
        continues = draft.payload.text("previous_response_id") is not None
        changed = continues and self._previous_edits not in (None, self._edits(draft))
        if not (is_wrong_socket or changed or self._handshake.is_stale()):
            return
        if draft.session:
            draft.session.model = draft.model
        self._hub.hooks.traffic_expected.send(draft.origin.host, draft.origin.route)
        if continues:
            raise _MustReconnect("previous_response_not_found")
        raise _MustReconnect("websocket_connection_limit_reached")

    def _begin(self, outgoing: Outgoing, *, gone: bool = False) -> LiveTurn:
        handshake = self._handshake
        live = outgoing.begin(self._hub, handshake.url, handshake.request_headers, gone=gone)
        live.exchange.response_headers = handshake.response_headers
        return live

    def _begin_unasked(self, request: Payload) -> LiveTurn:
        origin = self._turns.locate(self._handshake.origin, request)
        query = parse_qs(urlsplit(self._handshake.url).query)
        model = name(query.get("model", [""])[0])
        outgoing = Outgoing(origin, request, note="the server began this response by itself", model=model)
        return self._begin(outgoing, gone=True)

    def _compressor(self) -> frames.Deflater:
        self._deflater = self._deflater or frames.Deflater(self._handshake.extensions)
        return self._deflater

    def _drop(self, message: Message) -> bytes:
        """Send the server nothing of a message."""
        if message.compressed:
            self._compressor()
        return b""

    def _tell_refusal(self, request: Payload | None, reason: str) -> None:
        """Refuse a message in the way that the server would."""
        message_type = request.text("type") if request else None
        members: dict[str, object] = {}
        if lane := lane_of(request):
            members["stream_id"] = lane
        if request and message_type == _STEER:
            # A plain error would end the response that is being steered.
            steer = {key: request.get(key) for key in ("previous_response_id", "input")}
            members = {"type": "response.steer.failed", "steer": steer}
        if message_type == _SPEECH:
            if self._refusing_speech:
                return
            self._refusing_speech = True
        self._down.add_own(error_json(REFUSED, reason, **members))
