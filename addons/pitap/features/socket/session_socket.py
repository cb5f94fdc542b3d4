"""Each session's place for one upstream WebSocket."""

import asyncio
from dataclasses import replace

from pitap.app.hub import Hub
from pitap.features.socket.history import History
from pitap.features.socket.upgrade import Upgrade
from pitap.features.socket.upstream_socket import UpstreamSocket
from pitap.proxy.dialer import Dialer

_HANDSHAKE_TIMEOUT_SECONDS = 2.5
# After each failure in a row, this many times more requests keep off the socket.
_DETOUR_GROWTH = 8
_MAX_SOCKETS = 64
# The histories of sessions that no pi has open are kept up to this size, for a pi that resumes one.
_MAX_UNATTACHED_BYTES = 16 * 2**20


class SessionSocket:
    """A session's upstream WebSocket and what the service remembers on it. It outlasts any one socket."""

    def __init__(self, hub: Hub) -> None:
        self.upstream: UpstreamSocket | None = None
        self.history: History | None = None
        # Set while a request, or a handshake of pi's, is using the socket.
        self.is_busy = False
        # The work that gets the socket ready, which a request waits for.
        self.warming: asyncio.Task[None] | None = None
        # Set once the session has used a part of the protocol that only a relay can pass on.
        self.needs_relay = False
        # Continuations in a row whose previous response the service did not find.
        self.times_forgotten = 0
        self._hub = hub
        self._failures = 0
        self._detours_left = 0

    @property
    def is_failing(self) -> bool:
        return self._detours_left > 0

    def takes_detour(self) -> bool:
        """Whether the next request keeps off the socket because of a failure. Asking counts as that one."""
        was_failing = self.is_failing
        self._detours_left = max(0, self._detours_left - 1)
        return was_failing

    def note_failure(self) -> None:
        """Keep the next request off the socket, so that pi's retry gets through. More after a repeat."""
        self._detours_left = _DETOUR_GROWTH**self._failures
        self._failures += 1

    def note_success(self) -> None:
        self._failures = 0

    async def warmed(self) -> None:
        """Wait for the work that is getting the socket ready, if there is any."""
        if self.warming:
            await asyncio.wait([self.warming])

    def open_for(self, upgrade: Upgrade) -> UpstreamSocket | None:
        """The open socket, if it suits this handshake. It has not been proved alive."""
        upstream = self.upstream
        if upstream and not upstream.is_spent and upstream.upgrade.is_like(upgrade):
            return upstream
        return None

    async def connect(self, upgrade: Upgrade) -> UpstreamSocket:
        """The open socket if it suits this handshake and is alive, or else a new one. Raises OSError."""
        dialer = self._hub.service(Dialer)
        dial = dialer.open
        upstream = self.open_for(upgrade)
        if upstream:
            if await upstream.is_alive():
                return upstream
            # Whatever killed it may have killed the spare connection too.
            dial = dialer.dial
        self.hang_up()
        connection = await dial(upgrade.origin.host, 443, tls=True, route=upgrade.origin.route)
        try:
            async with asyncio.timeout(_HANDSHAKE_TIMEOUT_SECONDS):
                headers = await upgrade.perform(connection)
        except BaseException:
            connection.abort()
            raise
        # A handshake names no model, so its quota headers are not those of the turn's.
        self._hub.hooks.response_headers.send(replace(upgrade.origin, model=None), 101, headers)
        self.upstream = UpstreamSocket(self._hub, connection, upgrade, headers)
        self.upstream.on_close = self._forget
        return self.upstream

    def hang_up(self) -> None:
        if self.upstream:
            self.upstream.close()

    def _forget(self) -> None:
        self.upstream = None
        self.history = None


class Sockets:
    """The sockets of all sessions."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        # In order of last use.
        self._by_session: dict[str, SessionSocket] = {}

    def of(self, session_id: str) -> SessionSocket:
        socket = self._by_session.pop(session_id, None)
        if socket is None:
            socket = SessionSocket(self._hub)
            self._make_room()
        self._by_session[session_id] = socket
        return socket

    def release(self, session_id: str) -> None:
        """Take note that pi has left a session. Its socket stays only if it holds history to resume from."""
        socket = self._by_session.get(session_id)
        if socket and not socket.history:
            self.drop(session_id)
        self._make_room()

    def drop(self, session_id: str) -> None:
        """Close the session's socket and forget it, unless it is in use."""
        socket = self._by_session.get(session_id)
        if not socket or socket.is_busy:
            return
        del self._by_session[session_id]
        if socket.warming:
            socket.warming.cancel()
        socket.hang_up()

    def _make_room(self) -> None:
        """Drop the least recently used of the sessions that no pi has open."""
        kept_bytes = 0
        for count, (session_id, socket) in enumerate(reversed(list(self._by_session.items()))):
            session = self._hub.sessions.get(session_id)
            if session and session.attached:
                continue
            if socket.history:
                kept_bytes += socket.history.size
            if count >= _MAX_SOCKETS or kept_bytes > _MAX_UNATTACHED_BYTES:
                self.drop(session_id)
