"""Profiles, hosted search, native compaction and Lite, with the real pi."""

import json
import tomllib

import pytest

from tests.standin import API_KEY, CODEX, SIGNIN, Cut, Gate, Reply, Status, Usage, message, tool_call
from tests.standin.replies import default_reply
from tests.standin.rules import is_lite
from tests.support import wait_until
from tests.support.client import encode

pytestmark = pytest.mark.e2e

ALL_ON = "websocket = true\nprewarm = true\nhosted_search = true\ncompaction = true\nlite = true"
ROUTES = [(API_KEY, "sse"), (SIGNIN, "sse"), (CODEX, "sse"), (CODEX, "auto")]


def configure(world, text):
    world.settings(native=tomllib.loads(text))


def types(turn):
    return [item.get("type") or item["role"] for item in turn.full_input]


def tools(turn):
    return {tool["name"] for item in turn.full_input for tool in item.get("tools", [])}


@pytest.mark.parametrize(
    ("own", "project"), [("websocket = false", ALL_ON), (f"enabled = false\n{ALL_ON}", "enabled = true")]
)
def test_with_everything_off_the_bytes_are_untouched_whatever_a_project_says(world, standin, own, project):
    configure(world, own)
    (world.project / ".pi").mkdir()
    (world.project / ".pi/pitap.toml").write_text(f"[native]\n{project}\n")
    client = world.client(API_KEY)
    body = json.dumps(client.body(), indent=1).encode()
    client.sse(body)
    world.client(API_KEY, direct=True, session=client.session).sse(body)

    through, direct = standin.turns
    assert (through.raw, through.header_list) == (direct.raw, direct.header_list)
    assert len(standin.seen("/responses")) == 2


def test_config_shows_and_switches_what_applies(world):
    def features(*arguments):
        (report,) = world.json("config", "model", "openai/gpt-6.2-sol", *arguments)
        return report["features"]

    assert features()["websocket"] == {"on": True, "why": "the default"}
    assert features()["apply_patch"] == {"on": True, "why": "tools.apply_patch"}
    world.pitap("config", "set", "native.lite", "true")
    changed = features("--on", "hosted-search", "--off", "apply_patch")
    assert changed["hosted_search"] == {"on": True, "why": "the profile openai/gpt-6.2-sol"}
    assert (changed["apply_patch"]["on"], changed["lite"]["on"]) == (False, False)
    assert "no hosted tools" in world.pitap("config", "model", "gpt-6.2-sol").stdout
    assert world.json("config", "model", "GPT-6.2-Sol") == world.json("config", "model", "gpt-6.2-sol")
    assert features("--unset", "hosted_search")["lite"] == {"on": True, "why": "native.lite"}
    wrong = world.pitap("config", "model", "gpt-6.2-sol", "--on", "turbo", check=False)
    assert (wrong.returncode, "no feature 'turbo'" in wrong.stderr) == (2, True)


def test_profiles_and_endpoint_rules_choose_the_tools(world, standin):
    configure(
        world,
        '[profiles."openai-codex/gpt-6-astra"]\napply_patch = false\nview_image = true\n'
        '[[endpoints]]\nprovider = "openai-codex"\nbase_url = "https://chatgpt.com/backend-api/"\n'
        "image_generation = []",
    )
    world.pi("hi")
    world.pi("hi", model="gpt-6-astra")

    ours = {"apply_patch", "view_image", "openai_image", "openai_websearch"}
    assert [tools(turn) & ours for turn in standin.turns] == [
        {"apply_patch", "openai_websearch"},
        {"view_image", "openai_websearch"},
    ]


@pytest.mark.parametrize(("login", "transport"), ROUTES)
def test_lite_keeps_a_tool_call_working(world, standin, login, transport):
    configure(world, "lite = true")
    standin.reply(tool_call("bash", {"command": "echo hi"}, namespace="functions"))
    run = world.pi("Run it", login=login, transport=transport)

    assert (run.tool_outputs, run.errors) == (["hi\n"], [])
    first, second = standin.turns
    assert is_lite(first) and is_lite(second)
    assert tools(second) == {"functions"}
    assert second.full_input[: len(first.full_input)] == first.full_input
    assert "previous_response_id" in second.body


def test_lite_gives_way_to_hosted_search_and_says_so(world, standin):
    configure(world, "lite = true\nhosted_search = true")
    assert world.client(API_KEY).sse().completed

    assert (is_lite(standin.turns[0]), standin.turns[0].body["tools"]) == (False, [{"type": "web_search"}])
    assert "no hosted tools" in world.json("status")["faults"]["native"]["message"]


def test_the_sources_of_a_hosted_search_are_shown_and_never_sent(world, standin):
    configure(world, "hosted_search = true")
    sources = [{"type": "url", "url": url} for url in ("https://other.test/b", "javascript:alert(1)")]
    action = {"type": "search", "queries": ["tide tables"], "sources": sources}
    text = "High tide is at six. \ue200cite\ue202turn0search0\ue201"
    cited = {
        "url": "https://tides.test/a",
        "title": "Tides\x1b[2J",
        "start_index": 21,
        "end_index": len(text),
    }
    call = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": action}
    standin.reply(Reply(call, message(text, [cited | {"type": "url_citation"}])), "Second answer")
    terminal = world.pi_terminal("When is high tide?", login=API_KEY)

    screen = terminal.wait_for("https://other.test/b")
    places = [screen.index(part) for part in ("six. tides.test", "“tide tables”", "Tides[2J  https://tides")]
    assert places == sorted(places)
    assert "javascript" not in screen
    terminal.submit("Thanks")
    terminal.wait_for("Second answer")
    assert [turn.body["tools"] for turn in standin.turns] == [[{"type": "web_search"}]] * 2
    assert b".test" not in standin.turns[1].content


@pytest.mark.parametrize(("login", "transport"), [(API_KEY, "sse"), (CODEX, "websocket")])
def test_unsupported_switches_a_feature_off_for_that_session_alone(world, standin, login, transport):
    configure(world, "hosted_search = true")
    client = world.client(login)
    standin.reply(Status.error(429, "web_search is not supported right now."))
    standin.reply(Status.error(400, "Tool 'web_search' is not supported.", param="tools"))
    answers = [client.turn(transport).completed for _ in range(3)]
    (report,) = world.json("config", "model")
    world.client(login).turn(transport)

    assert answers == [False, False, True]
    assert ["tools" in turn.body for turn in standin.turns] == [True, True, False, True]
    assert "unsupported" in report["features"]["hosted_search"]["why"]
    assert "hosted_search is off for this session" in world.json("status")["faults"]["native"]["message"]


def compacting(world, standin, on_trigger=default_reply, settings="", **choices):
    """A session of two prompts, of which a compaction keeps the second."""
    configure(world, f"compaction = true\n{settings}")
    world.pi_settings(compaction={"keepRecentTokens": 150})

    def respond(turn):
        if "compaction_trigger" in types(turn):
            return on_trigger(turn)
        return "Noted." if "prompt_cache_key" in turn.body else f"Text summary {len(standin.turns)}."

    standin.responder = respond
    pi = world.pi_session(**choices)
    pi.prompt("one " * 200)
    pi.prompt("two " * 200)
    return pi


def triggers(standin):
    return [turn for turn in standin.turns if "compaction_trigger" in types(turn)]


def context(standin):
    """What the last turn had in place of the compacted messages."""
    turn = standin.turns[-1]
    found = {"checkpoint": "compaction" in types(turn), "summary": b"Text summary" in encode(turn.full_input)}
    return {name for name, present in found.items() if present}


@pytest.mark.parametrize(("login", "transport"), [(API_KEY, "sse"), (CODEX, "auto")])
def test_a_checkpoint_is_replayed_to_its_own_model_only(world, standin, login, transport):
    pi = compacting(world, standin, login=login, transport=transport)
    result = pi.command("compact")
    (trigger,) = triggers(standin)
    made = next(event["item"] for event in trigger.events if event["type"] == "response.output_item.done")

    assert trigger.headers["x-codex-beta-features"] == "remote_compaction_v2"
    assert trigger.prompt.startswith("one") and "Text summary" in result["summary"]
    assert result["usage"]["output"] == 40
    for _ in range(2):
        assert pi.prompt("next").errors == []
        said = [item for item in standin.turns[-1].full_input if item.get("role") == "user" or item == made]
        assert [it.get("id") or it["content"][0]["text"][:3] for it in said[:3]] == ["one", made["id"], "two"]
        assert context(standin) == {"checkpoint"}
    assert "previous_response_id" in standin.turns[-1].body
    assert [turn["kind"] for turn in world.turns(6)].count("compaction") == 1

    pi.command("set_model", provider="openai-codex" if login == CODEX else "openai", modelId="gpt-6-astra")
    pi.prompt("another model")
    assert context(standin) == {"summary"}
    pi.command("set_model", provider="openai" if login == CODEX else "openai-codex", modelId="gpt-6.2-sol")
    pi.prompt("another provider")
    assert context(standin) == {"summary"}
    pi.close()

    world.pitap("restart")
    assert world.pi("--continue", "resumed", login=login).errors == []
    assert context(standin) == {"checkpoint"}
    assert world.pi("--continue", "without pitap", login=login, direct=True).errors == []
    assert context(standin) == {"summary"}
    assert world.json("status")["faults"] == {}


def test_an_automatic_compaction_inside_a_run_goes_on_from_the_checkpoint(world, standin):
    pi = compacting(world, standin)
    full = Usage(input=499_000)
    standin.reply(Reply(tool_call("bash", {"command": "seq 500"}), usage=full))
    run = pi.prompt("three")

    assert (run.text, run.errors, len(triggers(standin))) == ("Noted.", [], 1)
    assert context(standin) == {"checkpoint"}
    assert types(standin.turns[-1])[-3:] == ["compaction", "function_call", "function_call_output"]


def test_a_second_checkpoint_is_made_from_the_first(world, standin):
    pi = compacting(world, standin, settings="lite = true")
    pi.command("compact")
    pi.prompt("three " * 200)
    pi.command("compact")
    pi.prompt("four")

    assert (
        types(triggers(standin)[1]).count("compaction") == types(standin.turns[-1]).count("compaction") == 1
    )
    said = [it["content"][0]["text"][:3] for it in standin.turns[-1].full_input if it.get("role") == "user"]
    assert said == ["one", "two", "thr", "fou"]


@pytest.mark.parametrize(
    ("reply", "asked_again"),
    [
        (Status.error(400, "Unsupported item type: compaction_trigger", param="input"), False),
        (Status(500), True),
        (Cut(), True),
        ("Just words.", True),
    ],
)
def test_any_failure_leaves_the_summary_of_pi(world, standin, reply, asked_again):
    pi = compacting(world, standin, lambda turn: reply, login=API_KEY)
    assert "Text summary" in pi.command("compact")["summary"]
    assert len(standin.turns) == 4

    assert pi.prompt("three " * 200).errors == []
    assert context(standin) == {"summary"}
    assert "native" in world.json("status")["faults"]
    pi.command("compact")
    assert len(triggers(standin)) == 1 + asked_again


def test_a_checkpoint_that_is_not_accepted_gives_way_to_the_summary(world, standin):
    pi = compacting(world, standin, login=API_KEY)
    pi.command("compact")
    standin.reply(Status.error(400, "It could not be verified.", code="invalid_encrypted_content"))

    assert pi.prompt("three").stop_reason == "error"
    assert pi.prompt("again").errors == []
    assert context(standin) == {"summary"}


def test_instructions_and_blocked_images_get_no_checkpoint(world, standin):
    world.pi_settings(images={"blockImages": True})
    compacting(world, standin).command("compact")
    world.pi_settings(images=None)
    compacting(world, standin).command("compact", customInstructions="Keep the file names")

    assert (len(standin.turns), triggers(standin)) == (6, [])


def test_escape_cancels_a_native_compaction(world, standin):
    gate = Gate()
    pi = compacting(world, standin, lambda turn: gate, login=API_KEY)
    pi.send("compact")
    gate.wait()
    pi.command("abort")

    wait_until(lambda: triggers(standin)[0].connection.closed)
    assert pi.prompt("three").errors == []
    assert "compaction" not in types(standin.turns[-1])
