"""Finds the endpoints: every function marked with `@route` in a module of `endpoints/`."""

import functools
import importlib
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass

from . import endpoints
from .logins import API_KEY, CODEX, SIGNIN

API_HOSTS = ("api.openai.com", "us.api.openai.com", "eu.api.openai.com")
USUAL_LOGINS = {"api.openai.com": (API_KEY, SIGNIN), "chatgpt.com": (CODEX,)}


@dataclass(frozen=True)
class Route:
    method: str
    hosts: tuple
    path: re.Pattern
    logins: tuple
    handler: Callable


_routes = []


def route(method, address, *, logins=None):
    """Serve `host/path/{placeholder}` with `async def handler(request)`.

    The handler returns JSON data or an aiohttp response, or raises `Status`. `logins` are the kinds let
    in: by default those at home on the host, and `()` for no check. Naming a new host opens it to
    CONNECT, and api.openai.com stands for its regional hosts too. A WebSocket is a GET.
    """
    host, slash, path = address.partition("/")
    pattern = re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(slash + path)))
    hosts = API_HOSTS if host == API_HOSTS[0] else (host,)
    allowed = USUAL_LOGINS.get(host, ()) if logins is None else tuple(logins)

    def register(handler):
        _routes.append(Route(method, hosts, pattern, allowed, handler))
        return handler

    return register


@functools.cache
def all_routes():
    for module in pkgutil.iter_modules(endpoints.__path__):
        importlib.import_module(f"{endpoints.__name__}.{module.name}")
    return _routes


def find(request):
    """The route for a request, or None. Fills in `request.match`."""
    for candidate in all_routes():
        if candidate.method != request.method or request.host not in candidate.hosts:
            continue
        if match := candidate.path.fullmatch(request.path):
            request.match = match.groupdict()
            return candidate
    return None
