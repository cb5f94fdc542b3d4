"""Keeps the use of mitmproxy's internals in one folder, and notices an upgrade that moves them."""

import ast
import inspect
from pathlib import Path

import pytest
from mitmproxy.proxy import mode_servers

import pitap
from pitap.proxy.mitm.handler import Handler
from pitap.proxy.mitm.http import DialledHttpLayer, PlannedStream
from pitap.proxy.mitm.websocket import HookedSocketLayer

PACKAGE = Path(pitap.__file__).parent
OVERRIDES = {
    Handler: ["handle_client", "handle_hook", "on_timeout", "log", "open_connection"],
    DialledHttpLayer: ["make_stream", "get_connection"],
    PlannedStream: ["state_stream_response_body", "send_response", "flow_done"],
    HookedSocketLayer: ["relay_messages"],
}


def test_mitmproxy_still_looks_up_the_class_that_is_replaced():
    assert "ProxyConnectionHandler(" in inspect.getsource(mode_servers.ServerInstance.handle_stream)


@pytest.mark.parametrize("ours", OVERRIDES)
def test_overridden_methods_still_exist_with_the_same_parameters(ours):
    for name in OVERRIDES[ours]:
        theirs = inspect.signature(getattr(ours.__base__, name))
        assert list(inspect.signature(vars(ours)[name]).parameters) == list(theirs.parameters)


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_only_one_folder_imports_mitmproxys_layers():
    # import-linter sees another package only as a whole.
    folders = {
        path.parent
        for path in PACKAGE.rglob("*.py")
        if any(f"{name}.".startswith("mitmproxy.proxy.") for name in imported_names(path))
    }
    assert folders == {PACKAGE / "proxy/mitm"}
