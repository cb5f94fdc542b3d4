"""pitap's addon in a stock mitmdump, beside somebody else's."""

import socket
import ssl
import subprocess
from contextlib import closing

import pytest

from tests.standin import API_KEY, CODEX
from tests.support import wait_until
from tests.support.client import Client
from tests.support.world import PITAP, REPOSITORY

pytestmark = pytest.mark.e2e

OURS = REPOSITORY / "addons/pitap_addon.py"
THEIRS = """
def note(hook):
    with open("hooks.txt", "a") as file:
        print(hook, file=file)

def server_connect(data): note("server_connect")
def server_connected(data): note("server_connected")
def server_disconnected(data): note("server_disconnected")
def request(flow): note("request")
def response(flow): note("response")
def websocket_start(flow): note("websocket_start")
def websocket_end(flow): note("websocket_end")

def responseheaders(flow):
    flow.response.stream = flow.response.status_code != 101

def websocket_message(flow):
    note("websocket_message")
    message = flow.websocket.messages[-1]
    if message.from_client:
        message.content = message.content.replace(b"badger", b"otter")
"""


def start_mitmdump(world, scripts):
    """Start mitmdump, and return its wiring the moment that its port is open."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    confdir = world.root / "mitmproxy"
    command = [PITAP.with_name("mitmdump"), "--listen-host", "127.0.0.1", "-p", port]
    for script in scripts:
        command += ["-s", script]
    world.spawn(*command, "--set", f"confdir={confdir}", stdout=subprocess.DEVNULL)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listening, interval=0.002)
    ca = confdir / "mitmproxy-ca-cert.pem"
    return {"HTTPS_PROXY": f"http://127.0.0.1:{port}", "NODE_EXTRA_CA_CERTS": str(ca)}


def connect(world, wiring, login=CODEX):
    client = Client(wiring, login, world.tokens[login])
    client.trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return closing(client)


@pytest.mark.parametrize("ours_first", [True, False])
def test_another_addon_keeps_its_hooks_from_the_first_connection_on(world, standin, ours_first):
    world.pitap("tier", "fast")
    theirs = world.project / "theirs.py"
    theirs.write_text(THEIRS)
    wiring = start_mitmdump(world, [OURS, theirs] if ours_first else [theirs, OURS])

    with connect(world, wiring) as client:
        assert client.sse().events == standin.turns[0].events
        assert client.turn("websocket", "A badger").events == standin.turns[1].events

    assert [turn.body["service_tier"] for turn in standin.turns] == ["priority"] * 2
    assert standin.turns[1].prompt == "A otter"
    assert [turn["outcome"] for turn in world.turns(2)] == ["completed"] * 2
    expected = {"server_connect", "server_connected", "server_disconnected", "request", "response"}
    expected |= {"websocket_start", "websocket_message", "websocket_end"}
    noted = world.project / "hooks.txt"
    wait_until(lambda: set(noted.read_text().split()) == expected, noted.read_text)


def test_a_turn_keeps_its_transport_so_that_other_addons_see_it(world, standin):
    with connect(world, start_mitmdump(world, [OURS]), API_KEY) as client:
        answer = client.sse()
    assert [(turn.transport, turn.events) for turn in standin.turns] == [("sse", answer.events)]
