"""mitmweb: `pitap web` on redacted copies, and a stock mitmweb with pitap's addons."""

import os
import re
import shutil
import socket
import ssl
import sys
from pathlib import Path

import httpx
import pytest

from tests.standin import API_KEY, CODEX, Gate, Reply
from tests.support import wait_until
from tests.support.client import Client
from tests.support.world import PITAP, REPOSITORY

pytestmark = pytest.mark.e2e


class Viewer:
    def __init__(self, world):
        process = world.spawn(PITAP, "web", "--no-open")
        self.url = re.search(r"http://\S+", process.stdout.readline())[0]
        base, _, token = self.url.partition("?token=")
        self.http = httpx.Client(base_url=base, headers={"Authorization": f"Bearer {token}"}, trust_env=False)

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
    standin.reply(Reply("Over", gate := Gate(), " a socket."))
    with world.client().websocket() as live:
        live.send("A live turn")
        viewer.flows(2, done=False)
        gate.release()
        past, current = viewer.flows(2)

    assert all('service_tier: (absent) → "priority"' in flow["comment"] for flow in (past, current))
    request = viewer.http.get(f"flows/{past['id']}/request/content.data").json()
    assert request["service_tier"] == "priority"
    assert request["input"][0]["content"][0]["text"] == "My key is [redacted] and\n[redacted]"
    assert "response.completed" in viewer.http.get(f"flows/{past['id']}/response/content.data").text
    readable = viewer.http.get(f"flows/{past['id']}/response/content/auto.json").json()["text"]
    assert '{"response.output_text.delta": "Said in several words."}' in readable
    messages = viewer.http.get(f"flows/{current['id']}/messages/content/auto.json").json()
    assert ' "text": "A live turn"\n' in messages[0]["text"] and "response.completed" in messages[-1]["text"]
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

    viewer.http.cookies["_mitmproxy_xsrf"] = xsrf = "abcd"
    viewer.http.post(f"flows/{identity}/replay", headers={"X-XSRFToken": xsrf}).raise_for_status()
    wait_until(lambda: "does not send requests" in viewer.http.get("flows").text)
    assert len(standin.turns) == 8


def test_the_page_shows_the_edit_in_a_browser(world, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    world.pitap("tier", "fast")
    world.client().sse()
    viewer = Viewer(world)
    viewer.flows(1)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update no-proxy-server dump-dom timeout=4000" + " no-sandbox" * (
        os.geteuid() == 0
    )
    arguments = [f"--{flag}" for flag in flags.split()]
    arguments += [f"--user-data-dir={tmp_path}", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

    def page():
        return world.run(browser, *arguments, "--virtual-time-budget=4000", viewer.url).stdout

    wait_until(lambda: re.search(r"codex/responses.*service_tier: \(absent\) → \"priority\"", page(), re.S))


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
