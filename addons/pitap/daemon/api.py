"""The control API's server and its guard."""

import asyncio
import hmac
import importlib
from collections.abc import Mapping
from typing import Any

import msgspec
import tornado.httpserver
import tornado.netutil
import tornado.web

from pitap import loader
from pitap.app.hub import Hub
from pitap.app.signals import unexpected_failure
from pitap.util.errors import PitapError, UsageError
from pitap.wire.hosts import LOCAL_HOST

_ROUTES = ("actions", "bridge", "lifecycle", "tools")

# Above the largest tool call: five reference images in base64.
MAX_BODY = 96 * 2**20


class Guarded(tornado.web.RequestHandler):
    """Refuses a request without the token, from a web page, or for another host. Mix into any handler."""

    @property
    def hub(self) -> Hub:
        hub: Hub = self.settings["hub"]
        return hub

    def prepare(self) -> None:
        if refusal := _refusal(self.hub, self.request.method or "", self.request.headers):
            raise tornado.web.HTTPError(refusal[0], reason=refusal[1])

    def log_exception(self, *exc_info: Any) -> None:
        if not isinstance(exc_info[1], PitapError | tornado.web.HTTPError):
            self.hub.faults.report("control API", exc_info[1])

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        """Every error is `{"error": text, "exit_code": n}`."""
        error = kwargs.get("exc_info", (None, None))[1]
        message = self._reason
        exit_code = 1
        if isinstance(error, PitapError):
            self.set_status(400 if isinstance(error, UsageError) else 422)
            message = str(error)
            exit_code = error.exit_code
        elif error and not isinstance(error, tornado.web.HTTPError):
            message = unexpected_failure(error)
        self.finish({"error": message, "exit_code": exit_code})


class Endpoint(Guarded):
    """A guarded JSON endpoint. Its work is cancelled when the caller hangs up."""

    _work: asyncio.Task[Any] | None = None

    def prepare(self) -> None:
        super().prepare()
        self._work = asyncio.current_task()

    def on_connection_close(self) -> None:
        if self._work:
            self._work.cancel()

    def body[T](self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(self.request.body or b"{}", type=shape)
        except msgspec.DecodeError as error:
            raise UsageError(f"The request body is wrong: {error}") from None

    def reply(self, value: object) -> None:
        """Answer with a value, or with bytes that are JSON already."""
        self.set_header("Content-Type", "application/json")
        self.finish(value if isinstance(value, bytes) else msgspec.json.encode(value, enc_hook=str))


class _NotFound(Guarded):
    def prepare(self) -> None:
        super().prepare()
        raise tornado.web.HTTPError(404)


def _refusal(hub: Hub, method: str, headers: Mapping[str, str]) -> tuple[int, str] | None:
    assert hub.daemon
    if "Origin" in headers:
        return 403, "Requests from web pages are refused"
    if headers.get("Host") not in (f"127.0.0.1:{hub.daemon.control_port}", LOCAL_HOST):
        return 403, "Wrong Host"
    offered = headers.get("Authorization", "").encode(errors="replace")
    if not hmac.compare_digest(offered, f"Bearer {hub.daemon.token}".encode()):
        return 401, "Send the token from daemon.json as a bearer token"
    if method != "GET" and headers.get("Content-Type", "").partition(";")[0].strip() != "application/json":
        return 415, "Send JSON with Content-Type application/json"
    return None


class _Application(tornado.web.Application):
    def find_handler(self, request: Any, **kwargs: Any) -> Any:
        # Tornado reads a whole body before the handler can refuse it, so only a caller with the token
        # gets more than the server's small default.
        if not _refusal(self.settings["hub"], request.method, request.headers):
            request.connection.set_max_body_size(MAX_BODY)
        return super().find_handler(request, **kwargs)

    def log_request(self, handler: tornado.web.RequestHandler) -> None:
        pass


def serve(hub: Hub) -> tuple[tornado.httpserver.HTTPServer, int]:
    """Listen on a free loopback port."""
    own = (importlib.import_module(f"pitap.daemon.routes.{name}") for name in _ROUTES)
    routes = [route for module in (*own, *loader.modules("routes")) for route in module.ROUTES]
    application = _Application(routes, hub=hub, default_handler_class=_NotFound)
    server = tornado.httpserver.HTTPServer(application, max_body_size=2**20)
    sockets = tornado.netutil.bind_sockets(0, "127.0.0.1")
    server.add_sockets(sockets)
    return server, sockets[0].getsockname()[1]
