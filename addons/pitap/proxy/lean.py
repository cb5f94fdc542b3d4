"""Keeps the parts of mitmproxy that the daemon never uses out of its start and its memory."""

import importlib.util
import sys
from types import ModuleType


def prepare() -> None:
    """Call before mitmproxy is imported. The viewer and a stock mitmweb need the whole of it."""
    # Importing one stock addon would import them all, with Flask and an LDAP client.
    if spec := importlib.util.find_spec("mitmproxy.addons"):
        sys.modules.setdefault(spec.name, importlib.util.module_from_spec(spec))
    # These serve mitmproxy's command line and its config.yaml, and the daemon has neither.
    for name in ("pyparsing", "ruamel.yaml", "mitmproxy.command_lexer"):
        sys.modules.setdefault(name, ModuleType(name))
    vars(sys.modules["mitmproxy.command_lexer"]).setdefault("unquote", None)
