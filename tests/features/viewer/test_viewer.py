"""mitmweb: `pitap web` on redacted copies, and a stock mitmweb with pitap's addons."""

import re
import socket
import ssl
import sys
from pathlib import Path

import httpx
import pytest

from tests.standin import API_KEY, CODEX, Gate, Reply, Status, logins
from tests.support import wait_until
from tests.support.client import Client
from tests.support.isolated import run_module_isolated
from tests.support.world import PITAP, REPOSITORY

pytestmark = pytest.mark.e2e


class Viewer:
    def __init__(self, world):
        process = world.spawn(PITAP, "web", "--no-open")
        self.url = re.search(r"http://\S+", process.stdout.readline())[0]
        base, _, token = self.url.partition("?token=")
        self.http = httpx.Client(base_url=base, headers={"Authorization": f"Bearer {token}"}, trust_env=False)

    def send(self, method, path, **options):
        self.http.cookies["_mitmproxy_xsrf"] = "abcd"
        return self.http.request(method, path, headers={"X-XSRFToken": "abcd"}, **options)

    def flows(self, count, done=True):
        def enough():
            flows = self.http.get("flows").json()
            return len(flows) == count and done != ("in flight" in flows[-1]["comment"]) and flows

        return wait_until(enough, lambda: self.http.get("flows").text)


def test_past_and_live_turns_are_shown_with_their_edits_and_without_secrets(world, standin):
    world.pitap("tier", "fast")
    cookie = {"cookie": "session=planted-cookie", "x-unheard-of": "planted-header", "pragma": b"caf\xe9"}
    standin.reply(Reply("Said in several words."))
    world.client(headers=cookie).sse(f"My key is {world.tokens[API_KEY]} and\n{world.tokens[CODEX]}")
    viewer = Viewer(world)
    standin.reply(Reply("Said so far", gate := Gate(), " on a socket."))
    with world.client().websocket() as live:
        live.send("A live turn")
        unfinished = f"flows/{viewer.flows(2, done=False)[-1]['id']}/response/content/auto.json"
        wait_until(lambda: "Said" in viewer.http.get(unfinished).text)
        assert viewer.flows(2, done=False)[-1]["response"]["timestamp_end"] is None
        gate.release()
        past, current = viewer.flows(2)

    assert all('service_tier: (absent) → "priority"' in flow["comment"] for flow in (past, current))
    request = viewer.http.get(f"flows/{past['id']}/request/content.data").json()
    assert request["service_tier"] == "priority"
    assert request["input"][0]["content"][0]["text"] == "My key is [redacted] and\n[redacted]"
    assert "response.completed" in viewer.http.get(f"flows/{past['id']}/response/content.data").text
    readable = viewer.http.get(f"flows/{past['id']}/response/content/auto.json").json()["text"]
    assert '{"response.output_text.delta": "Said in several words."}' in readable
    assert "A live turn" in viewer.http.get(f"flows/{current['id']}/request/content.data").text
    assert '{"response.output_text.delta": "Said so far"}' in viewer.http.get(unfinished).json()["text"]
    everything = b"".join(
        viewer.http.get(page).content for page in ("flows", "flows/dump", "options", "events")
    )
    password = re.search(r":([^:@]+)@", world.wiring()["HTTPS_PROXY"])[1]
    for secret in (*world.tokens.values(), "planted-cookie", "planted-header", password):
        assert secret.encode() not in everything
    assert httpx.get(viewer.url.partition("?")[0] + "flows", trust_env=False).status_code == 403
    assert not (world.home / ".mitmproxy").exists()


def test_the_viewer_holds_no_more_than_the_ring_and_replays_nothing(world, standin):
    world.pitap("config", "set", "history.payloads", "3")
    client, viewer = world.client(API_KEY), Viewer(world)
    for _ in range(8):
        client.sse()
    wait_until(lambda: "turn 8 " in viewer.flows(3)[-1]["comment"])
    identity = viewer.flows(3)[0]["id"]

    assert "does not send requests" in viewer.send("POST", f"flows/{identity}/replay").text
    assert "response.completed" in viewer.http.get(f"flows/{identity}/response/content.data").text
    assert len(standin.turns) == 8


def test_failures_large_turns_own_calls_and_restarts(world, standin):
    world.settings(history={"payload_megabytes": 1})
    client, viewer = world.client(), Viewer(world)
    standin.reply(
        Status.error(429, f"{logins.ACCOUNT} is used up", type="usage_limit_reached"),
        Reply("Half", end="failed", final={"error": {"code": "server_error"}}),
    )
    client.turn("websocket")
    client.sse()
    client.sse("word " * 250_000)
    world.pitap("ask", "Is this shown?")
    refused, failed, large, own = viewer.flows(4)

    assert (refused["request"]["method"], refused["response"]["status_code"]) == ("WS", 429)
    assert "[redacted] is used up" in viewer.http.get(f"flows/{refused['id']}/response/content.data").text
    assert failed["error"]["msg"] == "failed: server_error"
    assert f"session {client.session[:13]}" in failed["comment"]
    assert "too large to keep" in large["comment"]
    assert "codex_ask" in own["comment"]
    assert "Is this shown?" in viewer.http.get(f"flows/{own['id']}/request/content.data").text
    assert ["authorization", "[redacted]"] in own["request"]["headers"]

    saved = viewer.http.get("flows/dump").content
    world.pitap("stop")
    assert "not running" in viewer.flows(5)[-1]["comment"]
    world.start()
    world.client().sse()
    wait_until(lambda: "turn 5 completed" in viewer.flows(5)[-1]["comment"])

    # Opening a file brings back a row that was deleted, and keeps those that the file lacks.
    viewer.send("DELETE", f"flows/{failed['id']}").raise_for_status()
    viewer.send("POST", "flows/dump", content=saved).raise_for_status()
    world.client().sse()
    assert failed["id"] in [flow["id"] for flow in viewer.flows(6)]


def test_the_page_in_a_browser():
    seen = run_module_isolated("tests.features.viewer.in_browser")

    assert "No turns yet" in seen["empty"]
    assert re.search(r'turn 1 completed · .*service_tier: \(absent\) → "priority"', seen["rows"][0])
    assert seen["badge_colors"][1] == "rgba(198, 40, 40, 1)" != seen["badge_colors"][0]
    assert "Download" in seen["menu"]
    assert "Replay" not in seen["menu"] and "Capture" not in seen["menu"]


def test_the_addon_runs_in_a_stock_mitmweb(world, standin, tmp_path):
    world.pitap("tier", "fast")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        port, web_port = one.getsockname()[1], two.getsockname()[1]
    options = [f"confdir={tmp_path}", f"web_port={web_port}", "web_open_browser=false", "web_password=secret"]
    world.spawn(
        Path(sys.executable).with_name("mitmweb"),
        *("-s", REPOSITORY / "addons/pitap_addon.py", "--listen-host", "127.0.0.1", "-p", port),
        *(word for option in options for word in ("--set", option)),
    )
    ca = tmp_path / "mitmproxy-ca-cert.pem"
    wiring = {"HTTPS_PROXY": f"http://127.0.0.1:{port}", "NODE_EXTRA_CA_CERTS": str(ca)}
    web = httpx.Client(headers={"Authorization": "Bearer secret"}, trust_env=False)

    def flows():
        try:
            return ca.exists() and [web.get(f"http://127.0.0.1:{web_port}/flows").json()]
        except httpx.TransportError:
            return None

    wait_until(flows)
    assert world.pi("hi", direct=True, env=wiring).errors == []
    client = Client(wiring, CODEX, world.tokens[CODEX])
    client.trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    assert client.sse().completed
    client.close()

    assert [(turn.transport, turn.body["service_tier"]) for turn in standin.turns] == [
        ("websocket", "priority"),
        ("sse", "priority"),
    ]
    assert [turn["outcome"] for turn in world.turns(2)] == ["completed"] * 2
    assert flows()[0][0]["websocket"]["messages_meta"]["count"] > 2
