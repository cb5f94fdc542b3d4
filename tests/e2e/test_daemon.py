"""The daemon's life, its guards, its routing, and what it leaves on disk."""

import base64
import json
import re
import signal
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import psutil
import pytest

from tests.standin import API_KEY, CODEX, Reply, StandIn, Status
from tests.support.fronts import tls_front
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e

OTHER_HOST = "git.example.test"


def info(world):
    return json.loads((world.pitap_home / "daemon.json").read_text())


def through(world, trust, proxy=None):
    context = ssl.create_default_context(cafile=trust)
    return httpx.Client(
        proxy=proxy or world.wiring()["HTTPS_PROXY"], verify=context, trust_env=False, timeout=60
    )


def test_one_instance_a_stable_address_and_a_clean_stop(world):
    wiring, first = world.start(), info(world)
    listening = [
        one.laddr.ip for one in psutil.Process(first["pid"]).net_connections() if one.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"] * 2
    assert world.start() == wiring and info(world) == first
    assert "already running" in world.pitap("serve", check=False).stderr

    world.pitap("stop")
    assert not (world.pitap_home / "daemon.json").exists()
    assert world.json("status")["running"] is False
    assert world.start() == wiring and info(world)["token"] != first["token"]


def test_serve_runs_in_the_foreground_until_it_is_signalled(world, free_tcp_port):
    process = world.spawn(PITAP, "serve", "--port", free_tcp_port)
    assert f"127.0.0.1:{free_tcp_port}" in process.stdout.readline()
    assert world.client().sse().completed
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (0, "")
    assert len(world.turns()) == 1


def test_a_taken_port_is_named(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = world.pitap("start", "--port", port, check=False)
    assert (result.returncode, f"Port {port} is taken" in result.stderr) == (1, True)


def test_the_daemon_starts_with_a_bad_value_but_not_with_settings_out_of_sight(world):
    world.pitap_home.mkdir()
    settings = world.pitap_home / "settings.toml"
    settings.symlink_to("unmounted.toml")
    assert "unmounted.toml, which is missing" in world.pitap("start", check=False).stderr
    settings.write_text('\ntier = "quick"\n')
    world.start()
    assert "line 2" in world.pitap("status").stdout


def test_a_restart_that_could_not_succeed_leaves_the_daemon_running(world):
    client = world.client()
    assert "HTTPS_PROXY" in world.pitap("restart", env={"HTTPS_PROXY": "ftp://127.0.0.1"}, check=False).stderr
    (world.pitap_home / "settings.toml").symlink_to("unmounted.toml")
    assert "which is missing" in world.pitap("restart", check=False).stderr
    assert client.sse().completed


def test_the_proxy_needs_its_password(world, standin):
    world.quiet()
    url = world.start()["HTTPS_PROXY"]
    for wrong in (re.sub("//.*@", "//", url), url.replace("@", "x@")):
        with through(world, standin.ca_file, wrong) as client:
            with pytest.raises(httpx.ProxyError, match="407"):
                client.get(f"https://{OTHER_HOST}/")
            assert client.get(f"http://{OTHER_HOST}/").status_code == 407
    assert standin.connections == []


@pytest.mark.parametrize("via_proxy", [False, True])
def test_the_control_api_is_guarded(world, via_proxy):
    world.start()
    daemon = info(world)
    client = through(world, world.pitap_home / "certs/ca.pem") if via_proxy else httpx.Client(trust_env=False)
    url = "https://pitap.invalid/ping" if via_proxy else f"http://127.0.0.1:{daemon['control_port']}/ping"
    good = {"Authorization": f"Bearer {daemon['token']}", "Content-Type": "application/json"}

    def status(**changes):
        return client.post(url, headers=good | changes, content="{}").status_code

    assert status() == 200
    assert status(Authorization="") == status(Authorization=f"Bearer {daemon['proxy_password']}") == 401
    assert status(Origin="https://example.test") == 403
    assert status(Host="example.test") in (403, 421)
    assert status(**{"Content-Type": "text/plain"}) == 415
    assert (world.pitap_home / "daemon.json").stat().st_mode & 0o077 == 0


def test_only_openais_api_hosts_are_intercepted(world, standin):
    world.start()
    lookalike = "api.openai.com.example.test"
    standin.hosts.add(lookalike)
    with through(world, standin.ca_file) as origin, through(world, world.pitap_home / "certs/ca.pem") as ours:
        for host in (OTHER_HOST, "auth.openai.com", lookalike):
            assert origin.get(f"https://{host}/nothing").status_code == 404
        for host in ("chatgpt.com", "api.openai.com", "eu.api.openai.com"):
            assert ours.get(f"https://{host}/nothing").status_code == 404
        assert ours.get("https://chatgpt.com/", headers={"Host": "api.openai.com"}).status_code == 421
        world.pitap("config", "set", "proxy.pass_through", "ChatGPT.com")
        assert origin.get("https://chatgpt.com/nothing").status_code == 404
    assert world.json("log") == []


def test_a_tls_name_other_than_the_connect_host_is_refused(world, standin):
    proxy = httpx.URL(world.start()["HTTPS_PROXY"])
    secret = base64.b64encode(proxy.userinfo).decode()
    context = ssl.create_default_context(cafile=world.pitap_home / "certs/ca.pem")
    with socket.create_connection((proxy.host, proxy.port)) as plain:
        plain.sendall(
            f"CONNECT api.openai.com:443 HTTP/1.1\r\nProxy-Authorization: Basic {secret}\r\n\r\n".encode()
        )
        plain.recv(1024)
        with context.wrap_socket(plain, server_hostname="chatgpt.com") as secure:
            secure.sendall(b"GET /v1/models HTTP/1.1\r\nHost: api.openai.com\r\n\r\n")
            assert secure.recv(1024).startswith(b"HTTP/1.1 421")


def test_a_company_proxy_gets_its_own_password_and_no_proxy_is_kept(world, standin):
    standin.password = "p@ss word"
    world.env |= {"HTTPS_PROXY": standin.url, "NO_PROXY": "127.0.0.1"}
    assert world.client().sse().completed
    assert "proxy-authorization" not in standin.turns[0].headers
    with through(world, standin.ca_file) as client:
        assert client.get(f"https://{OTHER_HOST}/nothing").status_code == 404
        # The stand-in refuses to tunnel to an address, so an answer means that pitap went direct.
        with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as intranet:
            threading.Thread(target=intranet.handle_request, daemon=True).start()
            assert client.get(f"http://127.0.0.1:{intranet.server_port}/").status_code == 501


def test_a_company_proxy_may_speak_tls(world, standin):
    with tls_front(standin) as url:
        world.env["HTTPS_PROXY"] = url
        assert [world.client().turn(transport).completed for transport in ("sse", "websocket")] == [True] * 2
        assert url.endswith(world.json("status")["company_proxy"])
        with through(world, standin.ca_file) as client:
            assert client.get(f"https://{OTHER_HOST}/nothing").status_code == 404
        assert world.json("usage", "--refresh")["error"] is None


@pytest.mark.parametrize("source", ["httpProxy", "HTTP_PROXY"])
def test_the_daemon_chains_to_whatever_proxy_pi_would_use(world, standin, source):
    # With no login the daemon calls nobody, whichever way it would go.
    world.logout()
    world.pi_settings(httpProxy=standin.url if source == "httpProxy" else None)
    with StandIn() as other:
        variable = standin.url if source == "HTTP_PROXY" else other.url
        world.pitap("restart", env={"HTTPS_PROXY": None, "HTTP_PROXY": variable})
    assert standin.url.endswith(world.json("status", env={"HTTPS_PROXY": None})["company_proxy"])


def test_a_daemon_started_from_a_wired_shell_never_chains_to_itself(world):
    wiring = world.start()
    world.pitap("restart", env=wiring)
    assert world.client().sse().completed


def test_run_wires_any_program_and_keeps_the_users_own_roots(world, standin):
    urls = [f"https://{OTHER_HOST}/x", "https://chatgpt.com/x"]
    fetch = f"Promise.all({urls}.map(url => fetch(url))).then(all => console.log(all.map(r => r.status)))"
    world.start()
    own = {"NODE_EXTRA_CA_CERTS": standin.ca_file, "SSL_CERT_FILE": None, "NODE_USE_ENV_PROXY": "1"}
    assert world.pitap("run", "--", "node", "-e", fetch, env=own).stdout == "[ 404, 404 ]\n"
    script = f"import httpx; print([httpx.get(url).status_code for url in {urls}])"
    assert world.pitap("run", sys.executable, "-c", script).stdout == "[404, 404]\n"
    assert world.pitap("run", "--", "sh", "-c", "exit 7", check=False).returncode == 7
    assert "Cannot run no-such-program" in world.pitap("run", "no-such-program", check=False).stderr


def test_env_is_text_to_a_shell(world):
    hostile = {"NO_PROXY": "a'b$(c)\\"}
    shown = world.run("sh", "-c", 'eval "$(pitap env --shell sh)"; printf %s "$NO_PROXY"', env=hostile)
    assert shown.stdout == hostile["NO_PROXY"]
    assert "set -gx NO_PROXY 'a\\'b$(c)\\\\';" in world.pitap("env", "--shell", "fish", env=hostile).stdout
    assert "$env:NO_PROXY = 'a''b$(c)\\'" in world.pitap("env", "--shell", "powershell", env=hostile).stdout


def test_no_secret_or_prompt_reaches_the_disk(world, standin):
    keylog = world.root / "keylog"
    world.pitap("start", env={"SSLKEYLOGFILE": keylog, "MITMPROXY_SSLKEYLOGFILE": keylog})
    world.pitap("tier", "fast")
    echo = Status.error(400, f"planted-prompt {world.tokens[API_KEY]}", code="planted-prompt and more")
    standin.reply(Reply("planted-answer"), echo, echo, Reply("planted-answer"), echo)
    for login, transport in ((CODEX, "sse"), (API_KEY, "sse"), (CODEX, "websocket"), (API_KEY, "websocket")):
        world.client(login).turn(transport, f"planted-prompt {world.tokens[login]}")
    world.client(API_KEY).sse(b'{"planted-prompt')
    world.turns(5)
    shown = [world.pitap(*command).stdout for command in (["status"], ["log"], ["last", "-n9", "--payload"])]
    shown.append(world.pitap("last", "-n9", "--payload", "--json").stdout)
    world.pitap("stop")

    stored = b"".join(file.read_bytes() for file in world.pitap_home.rglob("*") if file.is_file())
    assert b"planted" not in stored and "planted-prompt" in shown[2]
    assert not any(token.encode() in stored or token in "".join(shown) for token in world.tokens.values())
    assert not keylog.exists()


def test_a_payload_is_still_json_when_it_has_been_redacted(world):
    lookalike, token = "\rt." + "x" * 40, world.tokens[API_KEY]
    client = world.client(API_KEY)
    client.sse(json.dumps({"input": f"{lookalike}\r{token}\\{token}"}).encode())
    client.sse(b'{"input": "caf\xe9"}')
    shown = [request["payload"]["input"] for request in world.json("last", "-n2", "--payload")]
    assert shown == [f"{lookalike}\r[redacted]\\[redacted]", "caf\ufffd"]


@pytest.mark.usefixtures("relayed")
def test_a_cloudflare_challenge_is_named_and_not_retried(world, standin):
    standin.reply(Status(403, "<html>Just a moment</html>", {"cf-mitigated": "challenge"}))
    answer = world.client().sse()
    assert (answer.status, answer.headers.get("keep-alive")) == (403, None)
    assert (world.turns()[0]["error"], len(standin.turns)) == ("edge_block", 1)
    assert "proxy.pass_through chatgpt.com" in " ".join(world.pitap("status").stdout.split())


def test_config_gets_sets_and_lists_with_sources(world):
    def sources():
        return {row["name"]: row["source"] for row in world.json("config")}

    world.pitap("config", "set", "history.keep_days", "30")
    world.pitap("config", "set", "verbosity", "low", "--project")
    assert world.pitap("config", "get", "history.keep_days").stdout == "30\n"
    assert [sources()[name] for name in ("tier", "history.keep_days", "verbosity")] == [
        "default",
        "global",
        "project",
    ]
    world.pitap("config", "unset", "history.keep_days")
    assert sources()["history.keep_days"] == "default"
    typo = world.pitap("config", "set", "verbosty", "low", check=False)
    assert (typo.returncode, "Did you mean verbosity?" in typo.stderr) == (2, True)


def test_config_stores_a_value_as_its_type_and_refuses_what_would_do_nothing(world):
    world.start()
    for name, value in (("proxy.warm", "False"), ('models."gpt-5.5".tiers', "fast,flex")):
        world.pitap("config", "set", name, value)
    stored = (world.pitap_home / "settings.toml").read_text()
    assert "warm = false" in stored and 'tiers = ["fast", "flex"]' in stored
    for name, value, advice in (
        ("models.gpt-5.5.tiers", "fast", "needs quotes"),
        ("models.gpt-7", "{ teirs = [] }", "teirs is not a setting"),
        ("proxy.pass_through", "https://chatgpt.com", "name chatgpt.com"),
        ("proxy", "1", "config list proxy"),
    ):
        assert advice in world.pitap("config", "set", name, value, check=False).stderr
    assert (world.pitap_home / "settings.toml").read_text() == stored


def test_commands_work_in_a_deleted_folder_but_it_is_no_project(world):
    script = "mkdir gone; cd gone; rmdir ../gone; pitap tier; pitap tier flex --project"
    result = world.run("sh", "-c", script, check=False)
    assert ("Tier: Off" in result.stdout, result.returncode) == (True, 2)
    assert world.json("tier")["tier"] == "off"
