"""The stand-in as tests see it: what to script, and what was recorded."""

import asyncio
import collections
import fnmatch
import tempfile
import threading
import traceback
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from . import logins, routing
from .catalog import Catalog
from .certificates import AUTHORITY
from .faults import Dropped, Schedule, Status
from .limits import Limits
from .network import CHUNK, PROXY_USER, Connection
from .replies import default_reply
from .request import Request


class StandIn:
    """A CONNECT proxy on loopback that is also every host it lets through. It runs in its own thread."""

    def __init__(self, *, port=0, password=None, rtt=0.0, uplink=None, recording=True):
        self.port = port
        self.password = password
        self.rtt = rtt  # Seconds per round trip; TCP and TLS set-up pay it too.
        self.uplink = uplink  # Bytes a second from the client, or None.
        self.segment = None  # Deliver what the server sends in pieces of this many bytes.
        self.recording = recording
        self.hosts = {host for route in routing.all_routes() for host in route.hosts}
        self.catalog = Catalog()
        self.limits = Limits()
        self.revoked = set()  # Tokens that get 401.
        self.responder = default_reply  # Answers a turn when no reply is queued.

        self.connections = []  # Refused ones too.
        self.requests = []  # Every HTTP request and WebSocket handshake.
        self.turns = []  # Every Responses request or `response.create` frame, rejected ones too.
        self.crashes = []  # Bugs in the stand-in or in a test's responder.

        self.connect_faults = Schedule()
        self._faults = Schedule()
        self._replies = collections.deque()
        self._states = {}
        self._live = set()

    @property
    def url(self):
        credentials = "" if self.password is None else f"{PROXY_USER}:{quote(self.password, safe='')}@"
        return f"http://{credentials}127.0.0.1:{self.port}"

    @property
    def open_connections(self):
        return [connection for connection in tuple(self._live) if connection.status == 200]

    def state(self, kind):
        """This stand-in's one instance of `kind`, where an endpoint keeps what it knows.

        If it has an `async def close()`, that is awaited as the stand-in stops.
        """
        if kind not in self._states:
            self._states.setdefault(kind, kind())
        return self._states[kind]

    def seen(self, path):
        """The requests whose path ends with `path`, which may hold `*`."""
        return [request for request in self.requests if _ends_with(request.path, path)]

    def reply(self, *replies):
        """Queue one answer per coming turn: a `Reply`, one step of one, or a function of the turn."""
        self._replies.extend(replies)

    def next_reply(self, turn):
        refusal = self.limits.refusal(turn.body["model"]) if turn.login == logins.CODEX else None
        if refusal:
            return refusal
        reply = self._replies.popleft() if self._replies else self.responder
        return reply(turn) if callable(reply) else reply

    def fail(self, path, fault, *, times=1, after=False):
        """Meet the next `times` requests (None: all) whose path ends with `path` with a fault.

        With `after`, the endpoint does its work first and only its answer is lost or held.
        """
        self._faults.add(lambda seen: _ends_with(seen, path), (fault, after), times)

    def fail_connect(self, fault, *, host="*", times=1):
        self.connect_faults.add(lambda seen: fnmatch.fnmatch(seen, host), fault, times)

    def heal(self):
        """Forget the faults that are still waiting."""
        self._faults.clear()
        self.connect_faults.clear()

    def close_connections(self, *, reset=False, idle_only=False):
        async def close():
            for connection in self.open_connections:
                if not (idle_only and connection.busy):
                    connection.drop(reset)

        self.call(close())

    def stall_connections(self):
        """Make the open connections swallow everything, as after sleep or a change of network."""
        for connection in self.open_connections:
            connection.stalled = True

    def call(self, coroutine):
        """Run a coroutine on the stand-in's loop and return its result."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="standin-")
        self.ca_file = Path(self._folder.name, "ca.pem")
        self.ca_file.write_bytes(AUTHORITY.pem)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="stand-in", daemon=True)
        self._thread.start()
        self.call(self._listen())
        return self

    def __exit__(self, *_):
        self.call(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()

    async def _listen(self):
        self._http = web.Server(self._handle)
        self._listener = await asyncio.start_server(
            self._accept, "127.0.0.1", self.port, limit=CHUNK, backlog=1024
        )
        self.port = self._listener.sockets[0].getsockname()[1]

    async def _shut_down(self):
        self._listener.close()
        for state in self._states.values():
            if hasattr(state, "close"):
                await state.close()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)
        # Transports release their sockets a few iterations after they are told to close.
        await asyncio.sleep(0.005)

    async def _accept(self, reader, writer):
        connection = Connection(self, reader, writer)
        self.record(self.connections, connection)
        self._live.add(connection)
        try:
            await connection.serve(self._new_handler)
        except asyncio.CancelledError:
            pass  # Shutting down; asyncio's stream server would log it as an error.
        finally:
            self._live.discard(connection)

    def _new_handler(self, connection):
        handler = _Handler(self._http, loop=self._loop, auto_decompress=False, access_log=None)
        handler.connection = connection
        return handler

    def record(self, log, entry):
        if self.recording:
            log.append(entry)

    async def _handle(self, http):
        connection = http.protocol.connection
        connection.requests += 1
        connection.busy = True
        try:
            request = await Request.read(self, connection, http)
            try:
                response = await self._dispatch(request)
            except Status as refusal:
                response = refusal.response()
            request.status = response.status
            return response
        except Dropped, ConnectionError:
            await connection.ended.wait()
            raise asyncio.CancelledError from None
        except Exception:
            self.crashes.append(traceback.format_exc())
            raise
        finally:
            connection.busy = False

    async def _dispatch(self, request):
        try:
            request.decode(request.headers.get("Content-Encoding", "identity"))
        finally:
            self.record(self.requests, request)
        if request.headers.get("Host", "").lower().removesuffix(":443") != request.host:
            raise Status(421, "The Host header names another server.")
        fault, after = self._faults.take(request.path) or (None, False)
        if fault and not after:
            await _strike(fault, request)
        if not (route := routing.find(request)):
            raise Status(404, {"detail": "Not Found"})
        if route.logins:
            logins.check(request, route.logins)
        answer = await route.handler(request)
        if after:
            await _strike(fault, request)
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)


class _Handler(web.RequestHandler):
    """aiohttp's HTTP protocol, knowing which tunnel it serves."""

    connection = None


async def _strike(fault, request):
    if isinstance(fault, Status):
        raise fault.with_traceback(None)
    await fault.strike(request.connection)


def _ends_with(path, ending):
    return fnmatch.fnmatchcase(path, f"*{ending}")
