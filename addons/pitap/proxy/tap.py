"""The addon that follows requests to OpenAI: it admits and edits the paid ones, and watches their answers."""

import weakref
from dataclasses import dataclass, replace
from functools import partial

from mitmproxy import http

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.signals import Notice
from pitap.app.tiers.tiering import Tiering
from pitap.app.turns import Turns
from pitap.proxy.access import AccessControl, Admission
from pitap.proxy.answers import AnswerReader
from pitap.proxy.handshake import Handshake, SocketCarrier
from pitap.proxy.mitm import flows
from pitap.proxy.requests import REFUSED, Outgoing, edit_http, error_json, redacted
from pitap.proxy.resending import rejects_tier, sets_tier
from pitap.proxy.sockets import SocketTurns
from pitap.util.errors import Refused
from pitap.util.fields import name
from pitap.wire import hosts, redact
from pitap.wire.apis import paid_api
from pitap.wire.turn import Origin

# pi drops its connection after four idle seconds unless it is told otherwise.
_KEEP_ALIVE = "timeout=300"


@dataclass
class _Tiered:
    """A request's edits, which include a tier, and the request as it came."""

    draft: Draft
    headers: http.Headers
    body: bytes | None


@dataclass
class _Followed:
    """What is known of one flow to OpenAI."""

    origin: Origin
    is_turn: bool = False
    handshake: Handshake | None = None
    live: LiveTurn | None = None
    answer: AnswerReader | None = None
    # Set while the request has a tier of pitap's, and has been sent only once.
    tiered: _Tiered | None = None


class Tap:
    """Follows each flow from its request to the end of its answer."""

    def __init__(self, hub: Hub, access: AccessControl, hosted: bool) -> None:
        self._hub = hub
        self._access = access
        self._hosted = hosted
        self._flows = weakref.WeakKeyDictionary[http.HTTPFlow, _Followed]()

    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        admission = self._access.intercepted(flow)
        if not admission or flow.response:
            return
        request = flow.request
        upgrade = request.headers.get("upgrade", "").lower() == "websocket"
        followed = _Followed(self._origin(request, admission, upgrade))
        self._flows[flow] = followed
        api = paid_api(followed.origin.host, request.method, request.path, upgrade=upgrade)
        if not api:
            request.stream = True
            return
        followed.origin = replace(followed.origin, api=api)
        if upgrade:
            await self._hub.service(Turns).prepare(followed.origin)
            followed.handshake = self._handshake(request, followed.origin)
            followed.handshake.carrier = await self._find_carrier(flow, followed.handshake)
            return
        followed.is_turn = True
        # A body that is, or turns out to be, too large to hold goes upstream before `request` is called.
        if request.stream or "content-length" not in request.headers:
            try:
                await Outgoing(followed.origin).admit(self._hub)
            except Refused as refusal:
                self._refuse(flow, refusal)

    def _refuse(self, flow: http.HTTPFlow, refusal: Refused) -> None:
        """Answer in the server's place. mitmproxy cannot answer a request that it streams, only drop it."""
        origin = self._flows.pop(flow).origin
        if flow.request.stream:
            self._hub.hooks.notice.send(Notice(str(refusal), origin.session, "error"))
            flow.kill()
            return
        body = error_json(REFUSED, str(refusal))
        flow.response = http.Response.make(400, body, {"Content-Type": "application/json"})

    def _origin(self, request: http.Request, admission: Admission, upgrade: bool) -> Origin:
        headers = request.headers
        host = admission.host or ""
        authorization = headers.get("authorization", "")
        account_id = headers.get("chatgpt-account-id")
        origin = Origin(
            host,
            hosts.login_of(host, authorization, account_id),
            name(hosts.client_of(headers.get("user-agent", ""))) or "unknown",
            "websocket" if upgrade else "sse",
            hosts.account_key(account_id) if account_id else None,
            name(headers.get("session-id") or headers.get("session_id")),
            admission.project,
            admission.launch,
            route=admission.route,
        )
        # What a gateway is sent may be good nowhere else.
        if account_id and origin.login == "codex" and host == hosts.CODEX_HOST:
            self._hub.hooks.credential_seen.send(origin, authorization, account_id)
        return origin

    def _handshake(self, request: http.Request, origin: Origin) -> Handshake:
        hint = self._hub.service(Turns).handshake_hint(origin, request.headers)
        if hint and hint.after:
            request.headers[hint.field] = hint.after
        return Handshake(origin, *redacted(request), hint)

    async def _find_carrier(self, flow: http.HTTPFlow, handshake: Handshake) -> SocketCarrier | None:
        if not self._may_reroute(handshake.origin):
            return None
        for reroute in self._hub.hooks.reroute_socket:
            if carrier := await reroute(flow, handshake):
                return carrier
        return None

    def _may_reroute(self, origin: Origin) -> bool:
        """Whether a hook may take over the request.

        None may in a stock mitmproxy, where other people's addons have yet to see it.
        """
        is_only_observed = self._hub.service(Tiering).why_unedited(origin.client, origin.host)
        if self._hosted or is_only_observed:
            return False
        return origin.api == "responses" and hosts.is_openai_host(origin.host)

    async def request(self, flow: http.HTTPFlow) -> None:
        followed = self._flows.get(flow)
        if not followed or not followed.is_turn or followed.live:
            return
        headers = http.Headers(flow.request.headers.fields)
        body = flow.request.raw_content
        draft = await self._start_turn(flow, followed)
        if draft and sets_tier(draft):
            followed.tiered = _Tiered(draft, headers, body)

    async def _start_turn(self, flow: http.HTTPFlow, followed: _Followed) -> Draft | None:
        """Edit the request, put it to the gate and choose its way. Returns the edits, if it may go."""
        outgoing = await edit_http(self._hub, followed.origin, flow.request)
        try:
            followed.live = outgoing.begin(self._hub, *redacted(flow.request), gone=bool(flow.request.stream))
        except Refused as refusal:
            self._refuse(flow, refusal)
            return None
        if flow.request.raw_content is not None:
            followed.live.exchange.turn.sent_bytes = len(flow.request.raw_content)
        if outgoing.draft and self._may_reroute(followed.origin):
            for reroute in self._hub.hooks.reroute:
                await reroute(flow, followed.live)
        return outgoing.draft

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        followed = self._flows.get(flow)
        response = flow.response
        if not followed or not response:
            return
        status = response.status_code
        headers = {key.lower(): value for key, value in response.headers.items()}
        # A turn's own origin also names its model.
        origin = followed.live.exchange.origin if followed.live else followed.origin
        self._hub.hooks.response_headers.send(origin, status, headers)
        if status == 101:
            if followed.handshake:
                self._open_socket(flow, followed.handshake, headers)
            return
        if self._keeps_alive(followed.origin, status, headers):
            response.headers["Keep-Alive"] = _KEEP_ALIVE
        live = self._live(flow, followed)
        if not live:
            return
        live.exchange.response_headers = redact.headers(headers.items())
        followed.answer = AnswerReader(self._hub, live, status, headers)
        flows.watch_answer(flow, followed.answer.feed)
        if status == 400 and followed.tiered:
            flows.hold_answer(flow, partial(self._resend_without_tier, flow, followed))

    async def _resend_without_tier(self, flow: http.HTTPFlow, followed: _Followed) -> bool:
        """If the answer rejects pitap's tier, make the request ready to go again, and say so."""
        tiered = followed.tiered
        assert tiered and followed.live and followed.answer
        if not rejects_tier(self._hub, followed.live, tiered.draft, followed.answer.document, 400):
            return False
        followed.answer.end()
        again = _Followed(followed.origin, is_turn=True)
        self._flows[flow] = again
        flow.request.headers = tiered.headers
        flow.request.raw_content = tiered.body
        await self._start_turn(flow, again)
        return again.live is not None

    def _keeps_alive(self, origin: Origin, status: int, headers: dict[str, str]) -> bool:
        """`proxy.pass_through` takes effect on a new connection, and a 403 is what makes people set it."""
        passed = status == 403 or origin.host in self._hub.settings.get().proxy.pass_through
        return origin.client == "pi" and not passed and headers.get("connection", "").lower() != "close"

    def _open_socket(self, flow: http.HTTPFlow, handshake: Handshake, headers: dict[str, str]) -> None:
        handshake = replace(
            handshake,
            response_headers=redact.headers(headers.items()),
            extensions=headers.get("sec-websocket-extensions", ""),
            is_stale=flows.staleness_check(flow),
        )
        flows.relay_with(flow, SocketTurns(self._hub, handshake))

    def _live(self, flow: http.HTTPFlow, followed: _Followed) -> LiveTurn | None:
        """The flow's turn. A refused handshake, or an answer to a body still uploading, starts one late."""
        if not followed.live and (followed.handshake or (followed.is_turn and flow.request.stream)):
            followed.live = Outgoing(followed.origin).begin(self._hub, *redacted(flow.request), gone=True)
            if followed.handshake:
                followed.live.exchange.turn.kind = "handshake"
        return followed.live

    def _let_go(self, flow: http.HTTPFlow) -> _Followed | None:
        """An ended flow lingers in a cycle until a collection, and must not keep a turn's texts that long."""
        followed = self._flows.pop(flow, None)
        if followed and followed.live and not self._hosted:
            flow.request.raw_content = None
        return followed

    def response(self, flow: http.HTTPFlow) -> None:
        followed = self._let_go(flow)
        if followed and followed.answer:
            followed.answer.end()

    def error(self, flow: http.HTTPFlow) -> None:
        followed = self._let_go(flow)
        live = followed and self._live(flow, followed)
        if not live:
            return
        dial_error = flows.dial_error(flow)
        if dial_error:
            live.close("proxy", error=dial_error.code)
        else:
            live.close(flows.closed_by(flow))
