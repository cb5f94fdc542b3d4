import pytest

from tests.standin import API_KEY, CODEX, SIGNIN, Gate, Status, Window, logins
from tests.standin.endpoints.wham import Wham
from tests.standin.limits import Limits
from tests.support import wait_until
from tests.support.client import Client
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e


def used(usage):
    return {window["label"]: window["used_percent"] for window in usage["windows"]}


def test_usage_shows_everything_without_a_daemon(world, standin):
    wham = standin.state(Wham)
    wham.grant()
    standin.limits.balance = "1250.5"
    standin.limits.primary = Window(100, 10080, 1_900_000_000)
    standin.limits.secondary = None
    spark = {"primary_window": {"used_percent": 50, "limit_window_seconds": 18000}}
    extra = {"limit_name": "Spark\x1b[2J", "metered_feature": "codex_spark", "rate_limit": spark}
    wham.usage = {"additional_rate_limits": [extra]}
    lines = [" ".join(line.split()) for line in world.pitap("usage", env={"TZ": "JST-9"}).stdout.splitlines()]
    assert lines[0] == "Codex · Plus · d***@example.test"
    assert lines[1].startswith(f"weekly {'░' * 18} limit reached resets in")
    assert lines[1].endswith("(Mon 2030-03-18 02:46)")
    assert lines[3:5] == ["Spark[2J", f"5h {'█' * 9}{'░' * 9} 50% left reset time unknown"]
    assert lines[6] == "Credits 1,250.50"
    assert lines[7].startswith("Reset credits 1, the first expires")
    kept = b"".join(path.read_bytes() for path in world.pitap_home.rglob("*") if path.is_file())
    assert b"dev@example" not in kept
    assert world.tokens[CODEX].encode() not in kept


def test_a_failed_refresh_shows_the_last_reading_and_the_cause(world, standin):
    standin.fail("/usage", Status(500))
    assert "500" in world.pitap("usage", check=False).stderr
    world.pitap("usage")
    standin.fail("/usage", Status(403, "<html>"))
    page = world.pitap("usage").stdout
    assert all(part in page for part in ("65% left", "last read", "Cloudflare"))
    assert "/login" not in page
    standin.revoked.add(world.tokens[CODEX])
    expired = world.pitap("usage", check=False)
    assert expired.returncode == 1
    assert "/login openai-codex" in " ".join(expired.stdout.split())


def test_without_the_codex_login_usage_says_where_to_look(world, standin):
    world.logout(CODEX)
    world.login(SIGNIN)
    result = world.pitap("usage", check=False)
    assert result.returncode == 1
    assert "/login openai-codex" in result.stderr
    assert "https://chatgpt.com/settings/usage" in result.stderr
    assert not standin.connections


def test_check_gives_scripts_an_exit_status(world, standin):
    world.start()

    def status(percent, *more):
        return world.pitap("usage", "--check", percent, *more, check=False).returncode

    assert [status(percent) for percent in ("65", "65.5", "10%", "101", "nan", "")] == [0, 1, 0, 2, 2, 2]
    standin.fail("/usage", Status(500))
    assert status("10", "--refresh") == 1
    standin.limits.secondary.used_percent = 100
    assert status("0", "--refresh") == 1


def test_traffic_feeds_the_model_so_the_endpoint_is_not_asked_again(world, standin):
    world.start()
    world.pitap("usage")
    client = world.client()
    for transport, percent in (("websocket", 41), ("sse", 42.5)):
        standin.limits.primary.used_percent = percent
        assert client.turn(transport).completed
        assert used(world.json("usage")) == {"5h": percent, "weekly": 12}
        standin.reply(Status.error(429, "Used up", type="usage_limit_reached", resets_in_seconds=60))
        client.turn(transport)
        assert world.json("usage")["limit_reached"] is True
    assert "limit reached" in world.pitap("status").stdout
    world.client(API_KEY).sse()
    page = world.pitap("usage").stdout
    assert "1,500,000 of 2,000,000 left" in page
    assert "This is Codex quota. pi is on the API key" in page
    assert len(standin.seen("/wham/usage")) == 1


def test_readings_are_kept_per_account_and_asked_for_with_its_token(world, standin):
    standin.state(Wham).limits["acct-other"] = Limits(
        plan="pro", primary=Window(77, 10080, None), secondary=None
    )
    world.settings(usage={"poll_seconds": 1})
    token = logins.invent(CODEX, account="acct-other")
    other = Client(world.start(), CODEX, token)
    assert other.sse().completed
    other.close()

    def other_accounts():
        return [account for account in world.json("usage")["other_accounts"] if account["email"]]

    (account,) = wait_until(other_accounts)
    assert (account["plan"], account["windows"][0]["used_percent"]) == ("pro", 77)
    assert used(world.json("usage")) == {"5h": 35, "weekly": 12}
    assert {request.token for request in standin.seen("/wham/usage")} == {token, world.tokens[CODEX]}


def test_the_real_pi_brings_a_reading_over_its_websocket(world, standin):
    world.quiet()
    standin.limits.primary.used_percent = 58
    world.pi("Say hello")
    assert standin.turns[0].transport == "websocket"
    assert world.json("status")["quota"]["windows"][0]["used_percent"] == 58
    assert not standin.seen("/wham/*")


def test_the_live_catalog_decides_but_no_turn_waits_for_it(world, standin):
    standin.catalog.add("gpt-9-new", tiers=("ultrafast",))
    client = world.client()
    assert client.sse(model="gpt-9-new").completed
    assert not standin.seen("/codex/models")
    world.pitap("tier", "ultrafast", "--yes")
    standin.fail("/codex/models", gate := Gate())
    assert client.sse(model="gpt-9-new").completed
    assert "service_tier" not in standin.turns[-1].body
    gate.release()
    wait_until(lambda: list(world.pitap_home.glob("catalogs/*.json")))
    world.pitap("restart")
    assert world.client().sse(model="gpt-9-new").completed
    assert standin.turns[-1].body["service_tier"] == "ultrafast"
    assert len(standin.seen("/codex/models")) == 1


@pytest.mark.parametrize("codex", [False, True])
def test_the_daemon_loads_httpx_only_for_a_codex_login(world, tmp_path, codex):
    if not codex:
        world.logout(CODEX)
    imports = tmp_path / "imports"
    with imports.open("w") as log:
        world.spawn(PITAP, "serve", stderr=log, env={"PYTHONPROFILEIMPORTTIME": "1"})
    wait_until((world.pitap_home / "daemon.json").exists)
    assert world.client(API_KEY).sse().completed
    assert world.json("usage")["api_key_limits"]
    assert (" httpx\n" in imports.read_text()) == codex


def test_a_narrow_terminal_gets_the_reset_time_on_a_line_of_its_own(world):
    usual, narrow = (world.pitap("usage", env={"COLUMNS": width}).stdout.splitlines() for width in (80, 57))
    assert "65% left  resets in" in usual[1]
    assert narrow[1].endswith("65% left")
    assert narrow[2].lstrip().startswith("resets in")
    assert narrow[3].startswith("weekly")
