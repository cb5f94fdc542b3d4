"""Each launch has its own way out. tests/promise compares those of pi with plain pi's."""

import pytest

from tests.standin import API_KEY, StandIn, Status
from tests.standin.replies import GREETING
from tests.support.client import MODEL, Client
from tests.support.fronts import socks_front
from tests.support.isolated import isolated

pytestmark = pytest.mark.e2e


def test_two_shells_keep_their_own_proxies_across_a_restart(world, standin):
    world.quiet()
    world.start()
    with StandIn() as other, socks_front(other, password="planted-password") as socks:
        shell = {"HTTPS_PROXY": socks, "SSL_CERT_FILE": None, "NODE_EXTRA_CA_CERTS": other.ca_file}
        wiring = world.json("env", env=shell)
        assert world.json("usage", "--refresh", env=shell)["error"] is None
        assert other.seen("/usage")
        world.pitap("restart", "--now")

        elsewhere = Client(wiring, API_KEY, world.tokens[API_KEY])
        assert elsewhere.sse().completed
        elsewhere.close()
        assert (len(standin.turns), len(other.turns)) == (0, 1)
        assert world.client(API_KEY).sse().completed
        assert (len(standin.turns), len(other.turns)) == (1, 1)

    packed_route = wiring["HTTPS_PROXY"].partition("@")[0].rpartition(".")[2]
    stored = b"".join(file.read_bytes() for file in world.root.rglob("*") if file.is_file())
    assert b"planted-password" not in stored
    assert packed_route.encode() not in stored


def test_pi_shows_a_failed_connection_as_one_line(world, standin):
    world.pi_settings(retry={"enabled": False})
    standin.fail_connect(Status(503), times=None)
    [error] = world.pi("Hello", login=API_KEY).errors
    [line] = error.splitlines()
    assert f"api.openai.com through 127.0.0.1:{standin.port} (HTTPS_PROXY): the proxy answered 503" in line


@isolated
def test_codex_cli_keeps_its_own_proxy_and_root_and_its_env_file_is_reported(world, standin):
    world.codex_login()
    world.env |= {"HTTPS_PROXY": None, "ALL_PROXY": standin.url}
    world.env |= {"SSL_CERT_FILE": None, "CODEX_CA_CERTIFICATE": standin.ca_file}
    run = world.pitap("run", "--", "codex", "exec", "--skip-git-repo-check", "--model", MODEL, "Hello")
    assert run.stdout.strip() == GREETING
    assert world.turns()[0]["client"] == "codex"

    (world.codex_home / ".env").write_text(f"HTTPS_PROXY={standin.url}\n")
    assert "Codex CLI bypasses pitap" in world.pitap("run", "--", "codex", "--version").stderr
    report = {found["check"]: found["detail"] for found in world.json("doctor", check=False)}
    assert "(ALL_PROXY) reaches OpenAI" in report["company proxy"]
    assert ".env sets HTTPS_PROXY" in report["Codex CLI"]
