"""Only the asked-for fields change, and nothing is spent by surprise."""

import json
from contextlib import closing

import pytest

from tests.standin import API_KEY, CODEX, SIGNIN
from tests.standin.request import zstd
from tests.support import wait_until
from tests.support.client import MODEL, Client, encode
from tests.support.prices import ultrafast_multiple

pytestmark = pytest.mark.e2e

TRANSPORTS = ["sse", "websocket"]


@pytest.mark.usefixtures("relayed")
def test_when_relayed_the_bytes_and_headers_are_those_of_a_direct_call(world, standin):
    for login in (CODEX, API_KEY):
        for transport in TRANSPORTS:
            answers = [
                world.client(login, direct=direct, session="s").turn(transport) for direct in (True, False)
            ]
            direct, proxied = standin.turns[-2:]

            assert proxied.raw == direct.raw
            assert without(proxied.header_list, "sec-websocket-key") == without(
                direct.header_list, "sec-websocket-key"
            )
            assert [event["type"] for event in answers[1].events] == [
                event["type"] for event in answers[0].events
            ]
            assert answers[1].events == proxied.events


def without(headers, *names):
    return [(name, value) for name, value in headers if name.lower() not in names]


@pytest.mark.usefixtures("relayed")
def test_an_edit_changes_one_field_and_keeps_every_header(world, standin):
    world.pitap("tier", "fast")
    for direct in (True, False):
        world.client(direct=direct, session="s").sse()
    direct, proxied = standin.turns

    assert proxied.content == direct.content[:-1] + b',"service_tier":"priority"}'
    assert proxied.headers["x-codex-routing-hint"] == "model=gpt-6.2-sol;tier=priority"
    changed = ("content-length", "x-codex-routing-hint")
    assert without(proxied.header_list, *changed) == without(direct.header_list, *changed)


@pytest.mark.parametrize("compression", ["deflate", None])
@pytest.mark.usefixtures("relayed")
def test_a_long_japanese_prompt_survives_edits_on_a_websocket(world, standin, compression):
    standin.catalog.api_flex.add(MODEL)
    prompt = "日本語のプロンプト🦦\ud83d" * 40_000
    with world.client(API_KEY).websocket(compression=compression) as socket:
        # Edited and untouched messages alternate, within one compressed stream.
        for tier in ("off", "fast", "off", "flex"):
            world.pitap("tier", tier)
            assert socket.turn(prompt).completed

    assert [turn.prompt == prompt for turn in standin.turns] == [True] * 4
    assert [turn.body.get("service_tier") for turn in standin.turns] == [None, "priority", None, "flex"]


def test_what_each_login_gets_of_each_tier(world, standin):
    standin.catalog.api_flex.add(MODEL)
    expected = {
        "standard": {API_KEY: "default", SIGNIN: None, CODEX: None},
        "fast": {API_KEY: "priority", SIGNIN: "priority", CODEX: "priority"},
        "ultrafast": {API_KEY: "ultrafast", SIGNIN: None, CODEX: None},
        "flex": {API_KEY: "flex", SIGNIN: None, CODEX: None},
    }
    for tier, by_login in expected.items():
        world.pitap("tier", tier, "--yes")
        for login, value in by_login.items():
            assert world.client(login).sse().completed
            assert standin.turns[-1].body.get("service_tier") == value, (tier, login)

    assert "flex is requested but inactive: the Codex login has no Flex" in world.pitap("last").stdout
    # Past turns keep the tier and the price that they had.
    costs = {turn["tier_sent"]: turn["cost_usd"] for turn in world.turns(12) if turn["login"] == "api_key"}
    standard = costs["default"]
    multiples = {tier: cost / standard for tier, cost in costs.items()}
    assert multiples == pytest.approx(
        {"default": 1, "priority": 2, "ultrafast": ultrafast_multiple(), "flex": 0.5}
    )


def test_standard_clears_a_tier_that_the_client_asked_for(world, standin):
    world.pitap("tier", "standard")
    world.client().sse(service_tier="priority")
    assert "service_tier" not in standin.turns[0].body


def test_other_clients_are_observed_until_they_are_opted_in(world, standin):
    world.pitap("tier", "fast")
    client = world.client(API_KEY, user_agent="OpenAI/Python 3.0")
    client.sse()
    assert "openai is only observed" in world.pitap("last").stdout
    assert [session["active"] for session in world.json("status")["sessions"]] == [False]
    world.pitap("config", "set", "proxy.edit_clients", "pi,OpenAI")
    client.sse()

    assert [turn.body.get("service_tier") for turn in standin.turns] == [None, "priority"]
    assert [turn["client"] for turn in world.turns(2)] == ["openai"] * 2


def test_ultrafast_states_its_price_and_asks(world):
    for command in (("tier", "ultrafast"), ("config", "set", "tier", "Ultrafast")):
        refused = world.pitap(*command, check=False)
        assert (refused.returncode, f"{ultrafast_multiple()}x the API" in refused.stderr) == (2, True)
    terminal = world.terminal("pitap", "tier", "ultrafast")
    terminal.wait_for("[y/N]")
    terminal.press("Enter")
    terminal.wait_for("Nothing was changed")
    assert world.json("tier")["tier"] == "off"

    world.pitap("tier", "ultrafast", "--yes")
    assert [world.json("fast", "--yes")["tier"] for _ in range(3)] == ["fast", "ultrafast", "fast"]


def test_a_timed_tier_lapses_to_the_one_before(world, standin):
    client = world.client(API_KEY)
    world.pitap("tier", "standard")
    assert world.json("tier", "fast", "--for", "1h")["until"]
    client.sse()
    world.pitap("tier", "fast", "--for", "1s")
    wait_until(lambda: world.json("tier")["tier"] == "standard")
    client.sse()
    assert [turn.body["service_tier"] for turn in standin.turns] == ["priority", "default"]


def test_a_session_beats_its_project_which_beats_the_global_tier(world, standin):
    standin.catalog.api_flex.add(MODEL)
    world.pitap("tier", "fast")
    world.pitap("tier", "flex", "--project")
    pi = world.pi_session(login=API_KEY)
    pi.prompt("in the project")
    world.client(API_KEY).sse("elsewhere")
    world.pitap("tier", "standard", "--session", pi.session_id[-8:])
    pi.prompt("by the session's choice")
    assert [turn.body["service_tier"] for turn in standin.turns] == ["flex", "priority", "default"]


def test_a_repository_cannot_lift_a_clients_own_flex_to_standard(world, standin):
    world.pitap("tier", "standard", "--project")
    wiring = json.loads(world.pitap("run", "node", "-p", "JSON.stringify(process.env)").stdout)
    with closing(Client(wiring, API_KEY, world.tokens[API_KEY])) as client:
        for asked in ("flex", "priority"):
            client.sse(service_tier=asked)
    assert [turn.body["service_tier"] for turn in standin.turns] == ["flex", "default"]


def test_a_tier_is_not_called_active_on_a_host_that_is_passed_through(world):
    world.pitap("tier", "fast")
    client = world.client(API_KEY)
    assert "keep-alive" in client.sse().headers
    world.pitap("config", "set", "proxy.pass_through", "api.openai.com")
    assert "pass_through" in world.json("tier")["sessions"][0]["reason"]
    # The connection from before is not edited any more, and pi is not asked to keep it.
    assert "keep-alive" not in client.sse().headers
    assert [turn["tier_sent"] for turn in world.turns(2)] == ["priority", None]


def test_setting_the_tier_ends_a_timed_one(world):
    world.pitap("tier", "fast", "--for", "1h")
    world.pitap("config", "set", "tier", "off")
    assert world.json("tier")["tier"] == "off"


def test_a_repository_cannot_raise_spending_or_change_routing(world, standin):
    (world.project / ".pi").mkdir()
    (world.project / ".pi/pitap.toml").write_text(
        'tier = "fast"\nverbosity = "high"\nproxy.pass_through = ["chatgpt.com"]\nhistory.keep_days = 1\n'
    )
    world.pi("hi")

    assert "service_tier" not in standin.turns[0].body
    assert standin.turns[0].body["text"] == {"verbosity": "low"}
    assert len(world.turns(1)) == 1
    assert len(world.json("status")["settings_problems"]) == 4
    assert world.pitap("tier", "ultrafast", "--project", "--yes", check=False).returncode == 2


def test_a_model_newer_than_the_price_lists_gets_fast_unless_the_user_withholds_it(world, standin):
    standin.catalog.api_fast.add("gpt-99")
    world.pitap("tier", "fast")
    client = world.client(API_KEY)
    client.sse(model="gpt-99")
    world.pitap("config", "set", 'models."gpt-99".tiers', '["flex"]')
    client.sse(model="gpt-99")
    assert [turn.body.get("service_tier") for turn in standin.turns] == ["priority", None]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_answer_detail_is_merged_into_text(world, standin, transport):
    world.pitap("config", "set", "verbosity", "high")
    world.client().turn(transport, text={"format": {"type": "text"}, "verbosity": "low"})

    assert standin.turns[0].body["text"] == {"format": {"type": "text"}, "verbosity": "high"}
    assert world.json("last")[0]["changes"] == [
        {"field": "text.verbosity", "before": '"low"', "after": '"high"'}
    ]


@pytest.mark.usefixtures("relayed")
def test_a_body_that_cannot_be_edited_is_forwarded_untouched_and_counted(world, standin):
    world.pitap("tier", "fast")
    client = world.client(API_KEY)
    whole = zstd.compress(encode(client.body()))
    bodies = [(b'{"model": ', "identity"), (whole[:-4], "zstd"), (b"[]", "identity"), (whole, "unheard-of")]
    for body, coding in bodies:
        assert client.sse(body, compress=False, headers={"content-encoding": coding}).status == 400
        assert standin.seen("/responses")[-1].raw == body

    assert [turn["outcome"] for turn in world.turns(4)] == ["failed"] * 4
    assert world.json("status")["faults"]["uneditable request"]["count"] == 4
    assert "forwarded untouched" in world.pitap("last").stdout


@pytest.mark.parametrize("compress", [True, False])
@pytest.mark.usefixtures("relayed")
def test_a_body_over_the_limit_is_forwarded_untouched_and_counted(world, standin, compress):
    world.pitap("tier", "fast")
    client = world.client(API_KEY)
    body = encode(client.body("x"))
    assert client.sse(body[:-1] + b" " * (129 * 2**20) + b"}", compress=compress).completed

    assert standin.turns[0].body == json.loads(body)
    assert world.turns(1)[0]["outcome"] == "completed"
    assert "128 MiB" in world.json("status")["faults"]["uneditable request"]["message"]
