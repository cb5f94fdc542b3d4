"""Keeps the parts of mitmproxy that the daemon never uses out of its start and its memory."""

import importlib.util
import sys
from types import ModuleType

_UNUSED = (
    # These serve mitmproxy's command line and its config.yaml, and the daemon has neither.
    "pyparsing",
    "ruamel.yaml",
    "mitmproxy.command_lexer",
    # The daemon listens on TCP alone.
    "mitmproxy.proxy.layers.quic",
    "mitmproxy.proxy.layers.http._http3",
)


class _Hollow(ModuleType):
    """Every name in it is a class that nothing is an instance of."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {})


def prepare() -> None:
    """Call before mitmproxy is imported. The viewer and a stock mitmweb need the whole of it."""
    # Importing one stock addon would import them all, with Flask and an LDAP client.
    if spec := importlib.util.find_spec("mitmproxy.addons"):
        sys.modules.setdefault(spec.name, importlib.util.module_from_spec(spec))
    for name in _UNUSED:
        sys.modules.setdefault(name, _Hollow(name))
