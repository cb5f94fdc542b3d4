"""A call uses its caller's account, or fails."""

import json
import time

import httpx
import pytest

from pitap.wire.hosts import account_key
from tests.standin import CODEX, Reply, StandIn, Status, logins, tool_call
from tests.standin.endpoints.wham import Wham
from tests.support import wait_until
from tests.support.client import MODEL
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e

WORK = "acct-work"
# Adds a second Codex provider with a login of its own, as account switchers do.
SECOND_PROVIDER = """
import { ModelRuntime } from "@earendil-works/pi-coding-agent";

export default async function (pi) {
  const runtime = await ModelRuntime.create({ modelsPath: null, refreshOnCreate: false });
  const codex = runtime.getProvider("openai-codex");
  const id = "openai-codex-2";
  const getModels = () => codex.getModels().map((model) => ({ ...model, provider: id }));
  pi.registerProvider({ ...codex, id, name: "Codex 2", getModels, getAllModels: getModels });
}
"""


def codex_entry(account=WORK, expires_in=logins.LIFETIME):
    return {
        "type": "oauth",
        "access": logins.invent(CODEX, account=account, email="work@example.test", expires_in=expires_in),
        "refresh": "rt-invented-work",
        "expires": int((time.time() + expires_in) * 1000),
        "accountId": account,
    }


def accounts_in(standin, since=0):
    return {request.account for request in standin.requests[since:] if request.host == "chatgpt.com"}


@pytest.fixture
def wham(standin):
    return standin.state(Wham)


@pytest.fixture
def work(world):
    """The variables of a shell with a second pi profile, which has another Codex account."""
    profile = world.home / "work-profile"
    profile.mkdir()
    (profile / "auth.json").write_text(json.dumps({"openai-codex": codex_entry()}))
    return {"PI_CODING_AGENT_DIR": profile}


def test_commands_use_the_profile_of_their_shell(world, standin, wham, work):
    world.quiet()
    world.start()
    wham.grant()
    credit = wham.grant(account=WORK)
    world.pitap("ask", "Hello", env=work)
    world.pitap("search", "tides", env=work)
    world.pitap("image", "A boat", "-o", "boat.png", env=work)
    assert world.json("usage", env=work)["account"] == account_key(WORK)
    world.terminal(PITAP, "resets", "redeem", env=work).wait_for("work@example.test")
    world.pitap("resets", "redeem", credit, "--yes", env=work)
    assert wham.spent == [credit]
    assert accounts_in(standin) == {WORK}
    assert list(work["PI_CODING_AGENT_DIR"].glob("pi-better-openai/reset-redemptions/*.json"))

    assert world.json("usage")["account"] == account_key(logins.ACCOUNT)
    assert world.json("status", env=work)["quota"]["account"] == account_key(WORK)

    token = json.loads((work["PI_CODING_AGENT_DIR"] / "auth.json").read_text())["openai-codex"]["access"]
    world.pitap("stop")
    written = [path for path in world.pitap_home.rglob("*") if path.is_file()]
    assert not [path for path in written if token.encode() in path.read_bytes()]


def test_a_profile_without_a_login_never_borrows_one(world, standin, wham):
    world.quiet()
    world.client().turn("sse")
    credit = wham.grant()
    since = len(standin.requests)
    empty = {"PI_CODING_AGENT_DIR": world.home / "empty"}
    for command in (["ask", "Hello"], ["search", "tides"], ["usage"], ["resets", "redeem", credit, "--yes"]):
        refused = world.pitap(*command, env=empty, check=False)
        assert (refused.returncode, "/login openai-codex" in refused.stderr) == (1, True), command
    assert world.json("status", env=empty)["quota"] is None
    assert standin.requests[since:] == []


def test_calls_go_through_the_proxy_of_their_caller(world, standin):
    world.quiet()
    world.start()
    with StandIn() as other:
        shell = {"HTTPS_PROXY": other.url, "SSL_CERT_FILE": other.ca_file}
        world.pitap("search", "tides", env=shell)
        world.pitap("usage", env=shell)
        assert {"search", "usage"} <= {request.path.rpartition("/")[2] for request in other.requests}
        assert standin.requests == []

        since = len(other.requests)
        world.pi_session(env=shell).prompt("/openai-usage")
        assert "usage" in {request.path.rpartition("/")[2] for request in other.requests[since:]}
    world.pitap("search", "tides")
    assert standin.requests[-1].path.endswith("/search")


def test_a_restarted_daemon_redeems_for_every_profile_that_has_called(world, wham, work):
    world.settings(resets={"auto_redeem": "always"})
    credit = wham.grant(300, account=WORK)
    world.pitap("resets", env=work)
    world.start()
    wait_until(lambda: wham.spent == [credit])


def test_a_session_spends_the_account_that_it_has_switched_to(world, standin, wham):
    world.quiet()
    auth = world.agent_dir / "auth.json"
    auth.write_text(json.dumps(json.loads(auth.read_text()) | {"openai-codex-2": codex_entry()}))
    (world.home / "second.ts").write_text(SECOND_PROVIDER)
    wham.grant()
    credit = wham.grant(account=WORK)
    pi = world.pi_session("-e", world.home / "second.ts")
    pi.prompt("Hello")
    assert accounts_in(standin) == {logins.ACCOUNT}

    since = len(standin.requests)
    pi.command("set_model", provider="openai-codex-2", modelId=MODEL)
    pi.send("prompt", message="/openai-resets")
    dialog = pi.wait_for("extension_ui_request", method="select")
    assert "work@example.test (Plus, openai-codex-2)" in dialog["title"]
    pi.send("extension_ui_response", id=dialog["id"], value="Yes")
    wait_until(lambda: wham.spent)
    assert wham.spent == [credit]

    standin.reply(Reply(tool_call("openai_websearch", {"query": "tides"})), "Done.")
    assert not pi.prompt("Search").messages("toolResult")[0]["isError"]
    assert accounts_in(standin, since) == {WORK}


def test_a_script_can_name_its_profile(world, standin, work):
    world.quiet()
    world.start()
    daemon = json.loads((world.pitap_home / "daemon.json").read_text())
    answer = httpx.post(
        f"http://127.0.0.1:{daemon['control_port']}/tools/openai_websearch",
        params={"profile": str(work["PI_CODING_AGENT_DIR"])},
        json={"query": "tides"},
        headers={"Authorization": f"Bearer {daemon['token']}"},
        trust_env=False,
        timeout=60,
    )
    assert answer.status_code == 200, answer.text
    assert accounts_in(standin) == {WORK}


def test_a_region_pinned_workspace_repeats_its_region(world, standin):
    world.login(CODEX, token=logins.invent(CODEX, plan="enterprise", region="eu"))
    world.pitap("ask", "Hello")
    world.pitap("search", "tides")
    world.pitap("image", "A boat", "-o", "boat.png")
    assert {request.headers[logins.RESIDENCY_HEADER] for request in standin.requests} == {"eu"}

    for path in ("/search", "/responses", "/usage"):
        standin.fail(path, Status(401, {"detail": "This workspace may not be used from here."}), times=None)
    for command in (["search", "tides"], ["ask", "--model", MODEL, "Hello"], ["usage"]):
        refused = world.pitap(*command, check=False)
        said = " ".join((refused.stdout + refused.stderr).split())
        assert "pinned to the region `eu`" in said
        assert "/login" not in said
