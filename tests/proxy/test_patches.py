"""Notices an upgrade of mitmproxy that moves what proxy/patches.py builds on."""

import asyncio
import inspect

import pytest
from mitmproxy.http import MessageData
from mitmproxy.proxy import mode_servers, server
from mitmproxy.proxy.layers import http, tls

from pitap.app.hub import Hub
from pitap.core.wiring import proxy_url
from pitap.proxy import patches
from pitap.proxy import server as proxy
from pitap.proxy.tls import Tls, server_context
from pitap.store import certs
from tests.standin import CODEX, Reply
from tests.support.client import Client


@pytest.mark.parametrize(
    ("owner", "text"),
    [
        (mode_servers.ServerInstance.handle_stream, "ProxyConnectionHandler("),
        (http.HttpStream.flow_done, "websocket.WebsocketLayer(self.context, self.flow)"),
        (server.ConnectionHandler.server_event, "self.open_connection(command)"),
        (server.ConnectionHandler.handle_connection, "await reader.read("),
        (server.ConnectionHandler.server_event, "self.layer.handle_event(event)"),
        (MessageData, "def __post_init__(self):\n            for field in fields(self):"),
    ],
)
def test_mitmproxy_still_looks_up_what_is_replaced(owner, text):
    assert text in inspect.getsource(owner)


def test_our_tls_has_every_method_that_mitmproxy_calls():
    called = {part.partition("(")[0] for part in inspect.getsource(tls.TLSLayer).split("self.tls.")[1:]}
    assert {name for name in called if name.isidentifier()} <= set(vars(Tls))


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_streamed_events_take_the_express_lane(inside, standin, monkeypatch, free_tcp_port, transport):
    forwarded, forward = [], patches.Handler._forward

    def counting(*arguments):
        forwarded.append(forward(*arguments))
        return forwarded[-1]

    async def run():
        async with (
            Hub() as hub,
            proxy.serve(hub, free_tcp_port, "pw", server_context(certs.ensure(hub.paths))),
        ):
            wiring = {"HTTPS_PROXY": proxy_url(free_tcp_port, "pw"), "NODE_EXTRA_CA_CERTS": hub.paths.ca}
            client = Client(wiring, CODEX, inside.tokens[CODEX])
            answer = await asyncio.to_thread(client.turn, transport)
            client.close()
            return answer

    monkeypatch.setattr(patches.Handler, "_forward", counting)
    standin.reply(Reply("word " * 60, pace=0.01))

    assert asyncio.run(run()).events == standin.turns[0].events
    assert any(forwarded)
