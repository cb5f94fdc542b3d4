"""Gets a session's WebSocket ready while the user types."""

import asyncio
from contextlib import suppress

from pitap.app.backend import Backend
from pitap.app.session import Session
from pitap.app.turns import Turns
from pitap.features.native.service import Native
from pitap.features.socket.preload import Preload
from pitap.features.socket.session_socket import SessionSocket, Sockets
from pitap.features.socket.upgrade import Upgrade, UpgradeRefused
from pitap.pi.facts import Event
from pitap.pi.session import PiSession
from pitap.pi.traffic import Traffic
from pitap.proxy.mitm import flows
from pitap.util.errors import PitapError
from pitap.util.fields import name
from pitap.wire.hosts import is_openai_host
from pitap.wire.turn import Origin

# A prompt that comes meanwhile waits for the socket, so this is the most that it can lose.
_TIMEOUT_SECONDS = 3
# How long a request is expected. After a slower tool, one more round trip goes unnoticed.
_AFTER_A_KEY_SECONDS = 10
_AFTER_A_TOOL_STARTS_SECONDS = 30
# Of the headers of pitap's own calls, those that pi sends too.
_PIS_HEADERS = ("authorization", "user-agent", "originator", "chatgpt-account-id")


class Prewarm:
    """Opens the socket of one pi's session, and lets go of it when that pi leaves."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._hub = pi.hub
        self._sockets = pi.hub.service(Sockets)
        self._was_refused = False
        pi.listen(pi.hub.hooks.session_changed, self._session_changed)
        pi.events.connect(self._take)
        pi.ended.connect(lambda: self._sockets.release(pi.id))
        self._warm(is_typing=False)

    def _session_changed(self, session: Session) -> None:
        if session is self._pi.session:
            self._warm(is_typing=False)

    def _take(self, event: Event) -> None:
        if event.type == "typing":
            self._expect_request(_AFTER_A_KEY_SECONDS)
            self._warm(is_typing=True)
        elif event.type == "tool_execution_start":
            self._expect_request(_AFTER_A_TOOL_STARTS_SECONDS)
        elif event.type == "agent_settled" and self._pi.tui:
            # Escape or an error may have closed the socket.
            self._warm(is_typing=False)

    def _expect_request(self, seconds: float) -> None:
        upstream = self._sockets.of(self._pi.id).upstream
        if upstream:
            upstream.expect_request(seconds)

    def _warm(self, *, is_typing: bool) -> None:
        origin = self._origin()
        if not (origin and self._pi.settings.proxy.warm):
            return
        if not self._hub.service(Native).is_on("prewarm", origin, origin.model):
            return
        socket = self._sockets.of(self._pi.id)
        if socket.upstream:
            socket.upstream.keep_open()
        is_warming = socket.warming and not socket.warming.done()
        if is_warming or socket.is_busy or socket.is_failing or socket.needs_relay or self._was_refused:
            return
        socket.warming = self._hub.spawn(self._get_ready(socket, origin, is_typing=is_typing), "prewarm")

    def _origin(self) -> Origin | None:
        """Whose turn is coming, unless it will not pass through pitap or is under way already."""
        pi = self._pi
        session = pi.session
        if not (session.attached and session.host and session.login and name(session.id)):
            return None
        if pi.busy or pi.part(Traffic).bypass or flows.is_hosted() or not is_openai_host(session.host):
            return None
        return Origin(
            session.host,
            session.login,
            "pi",
            "websocket",
            session.account,
            session.id,
            session.project,
            model=session.model,
            route=session.route,
        )

    async def _get_ready(self, socket: SessionSocket, origin: Origin, *, is_typing: bool) -> None:
        # Starts after the caller has returned, which may be in the middle of an edit.
        await asyncio.sleep(0)
        # With no login, it is for the first turn to say so.
        with suppress(PitapError):
            upgrade = await self._open(socket, origin)
            if upgrade and is_typing:
                await self._pi.part(Preload).send(socket, upgrade)

    async def _open(self, socket: SessionSocket, origin: Origin) -> Upgrade | None:
        """Have a live socket, and return the handshake that opened it."""
        upstream = socket.upstream
        # An extension may have changed pi's headers, so a socket that has served it is left as it is.
        has_served = upstream and socket.history and upstream.upgrade.origin.host == origin.host
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                if upstream and has_served and not upstream.is_spent and await upstream.is_alive():
                    return upstream.upgrade
                upgrade = await self._upgrade(origin)
                await socket.connect(upgrade)
        except OSError as error:
            # The cause may lie in pitap's own headers, so it counts against no turn.
            self._was_refused = isinstance(error, UpgradeRefused)
            return None
        return upgrade

    async def _upgrade(self, origin: Origin) -> Upgrade:
        session = self._pi.session
        credential = await self._hub.service(Backend).credentials.of(session.caller(), origin.login)
        headers = {key: value for key, value in credential.headers().items() if key.lower() in _PIS_HEADERS}
        headers |= {"session-id": session.id, "x-client-request-id": session.id}
        hint = self._hub.service(Turns).handshake_hint(origin, {})
        if hint and hint.after:
            headers[hint.field] = hint.after
        path = "/backend-api/codex/responses" if origin.login == "codex" else "/v1/responses"
        return Upgrade.of(origin, path, headers.items())
