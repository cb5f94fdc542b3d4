"""Each cause is planted through the proxy, and `pitap why` has to name it."""

import time

import pytest

from tests.standin import API_KEY, CODEX, Close, Pause, Reply, Status, Usage, reasoning, tool_call
from tests.support import ledger

pytestmark = pytest.mark.e2e

MISS, HIT = Usage(input=21_000, cached=0), Usage(input=21_000, cached=19_968)
SECRET = "the-quick-brown-secret"


def tools(*names):
    declared = [{"type": "function", "name": name, "parameters": {"type": "object"}} for name in names]
    return {"type": "additional_tools", "role": "developer", "tools": declared}


def said(role, text):
    return {"role": role, "content": text}


HISTORY = [
    tools("bash"),
    said("developer", SECRET),
    said("user", "a"),
    said("assistant", "b"),
    said("user", "c"),
]


def replaced(index, item):
    return {"input": [*HISTORY[:index], item, *HISTORY[index + 1 :]]}


CHANGES = {
    "model": {"model": "gpt-6-astra"},
    "instructions": replaced(1, said("developer", "Be brief.")),
    "tools": replaced(0, tools("bash", "read")),
    "effort": {"reasoning": {"effort": "high"}},
    "tier": {"service_tier": "priority"},
    "verbosity": {"text": {"verbosity": "high"}},
    "cache_key": {"prompt_cache_key": "another"},
    "history": replaced(3, said("assistant", "edited")),
    "prefix_unchanged": {"input": [*HISTORY, said("assistant", "d"), said("user", "e")]},
}


def finding(world, topic, *turn):
    (found,) = [one for one in world.json("why", *turn)["findings"] if one["topic"] == topic]
    return found


def plant(world, standin, change, transport="sse", login=CODEX, usage=MISS):
    client = world.client(login)
    standin.reply(Reply("one", usage=Usage(input=20_000)), Reply("two", usage=usage))
    assert client.turn(transport, input=HISTORY).completed
    assert client.turn(transport, **{"input": HISTORY} | change).completed


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_each_cause_of_a_miss(world, standin, transport):
    for cause, change in CHANGES.items():
        plant(world, standin, change, transport)
        miss = finding(world, "cache")
        assert (miss["cause"], miss["details"]["also"]) == (cause, [])
        assert miss["details"]["lost_tokens"] == 20_000
        assert miss["details"]["item"] == (4 if cause == "history" else None)
    assert miss["details"]["lost_usd"] == pytest.approx(20_000 * (2 - 0.1) / 1e6)
    assert world.json("status")["faults"] == {}
    assert "the tool read was added" in finding(world, "cache", 6)["text"]
    assert "the instructions changed at line 1" in finding(world, "cache", 4)["text"]
    assert world.json("why", 4)["changed_lines"] == [f"-{SECRET}", "+Be brief."]
    assert "the tier changed from Standard to Fast" in finding(world, "cache", 10)["text"]
    told = world.json("why")
    world.pitap("stop")
    world.settings(models={told["turn"]["model"]: {"price": {"input": 50, "output": 50}}})
    assert world.json("why") == told
    assert not [
        path
        for path in world.pitap_home.rglob("*")
        if path.is_file() and SECRET.encode() in path.read_bytes()
    ]


def test_the_first_of_several_causes_leads_and_a_hit_needs_none(world, standin):
    change = {"instructions": "New.", "tools": tools("x")["tools"], "service_tier": "priority"}
    plant(world, standin, change, login=API_KEY)
    miss = finding(world, "cache")
    assert (miss["cause"], miss["details"]["also"]) == ("instructions", ["tools", "tier"])
    assert "About 20,000 were lost, worth $0.0760." in " ".join(world.pitap("why").stdout.split())
    plant(world, standin, change, login=API_KEY, usage=HIT)
    assert [finding(world, "cache", turn)["cause"] for turn in (3, 4)] == ["first", "hit"]


def test_an_idle_gap(world, standin):
    plant(world, standin, {})
    world.turns(2)

    def move_back(seconds):
        query = "UPDATE turns SET started_at = started_at - ? WHERE id = 1"
        ledger.edit(world, lambda db: db.execute(query, (seconds,)))

    move_back(1200)
    assert finding(world, "cache")["cause"] == "prefix_unchanged"
    move_back(2800)
    assert "idle for 1h 6m, and a cache may expire after 30m" in finding(world, "cache")["text"]


def test_a_switch_of_model_is_the_only_cause(world, standin):
    plant(world, standin, CHANGES["model"] | CHANGES["history"])
    miss = finding(world, "cache")
    assert (miss["cause"], miss["details"]["also"]) == ("model", [])


def test_the_service_is_asked_for_the_cause_only_with_the_setting_and_an_api_key(world, standin):
    plant(world, standin, {}, login=API_KEY)
    world.pitap("config", "set", "history.ask_miss_cause", "true")
    plant(world, standin, {}, login=CODEX)
    assert not any("prompt_cache_options" in turn.body for turn in standin.turns)

    verdict = {"type": "cache_miss", "reason": "context_compacted", "cache_missed_tokens": 20_000}
    second = Reply("two", usage=MISS, final={"prompt_cache_diagnostics": verdict})
    standin.reply(Reply("one", usage=Usage(input=20_000)), second)
    client = world.client(API_KEY)
    first = client.sse(input=HISTORY).response["id"]
    client.sse(input=HISTORY, prompt_cache_options={"ttl": "12h"})
    assert standin.turns[-1].body["prompt_cache_options"] == {"ttl": "12h", "comparison_response_id": first}
    assert "OpenAI gives the cause as: context compacted." in finding(world, "cache")["text"]


def test_a_budget_stop_is_explained_in_place_of_the_turn_before(world, standin):
    world.pitap("budget", "set", "dollars", "--stop", "0.01")
    standin.reply(Reply("one", usage=MISS))
    stopped = world.client(API_KEY)
    assert stopped.sse().completed
    assert not stopped.sse().completed
    assert finding(world, "outcome")["cause"] == "refused"
    assert "pitap budget lift" in " ".join(world.pitap("why").stdout.split())
    assert world.json("why", 1)["turn"]["id"] == 1
    assert world.client(CODEX).sse().completed
    assert world.json("why")["turn"]["id"] == 2
    assert world.json("why", "--session", stopped.session)["turn"] is None


def test_a_used_up_quota_has_its_reset_and_a_next_step(world, standin):
    resets_at = int(time.time()) + 9000
    standin.reply(Status.error(429, "Used up", type="usage_limit_reached", resets_at=resets_at))
    world.client().sse()
    assert finding(world, "outcome")["details"]["retry_at"] == pytest.approx(resets_at, abs=0.01)
    text = " ".join(world.pitap("why").stdout.split())
    assert "quota is used up" in text
    assert ", in 2h " in text
    assert "What to do Wait for the reset" in text


def test_a_restart_keeps_old_diagnoses_and_claims_nothing_it_cannot_know(world, standin):
    plant(world, standin, CHANGES["tools"])
    session = world.turns(2)[0]["session"]
    world.pitap("stop")
    assert finding(world, "cache")["cause"] == "tools"
    world.start()
    standin.reply(Reply("three", usage=MISS))
    world.client(session=session).sse(input=HISTORY)
    assert finding(world, "cache")["cause"] == "unknown"


def test_a_summary_for_compaction_is_not_the_previous_request(world, standin):
    client = world.client(API_KEY)
    standin.reply(*(Reply("ok", usage=Usage(input=size)) for size in (20_000, 9000, 3000)))
    client.sse(input=HISTORY)
    client.sse({key: value for key, value in client.body("Summarise").items() if key != "prompt_cache_key"})
    client.sse(input=[*HISTORY[:2], said("user", "the summary")])
    assert finding(world, "cache", 2)["cause"] == "aside"
    miss = finding(world, "cache")
    assert (miss["details"]["previous_turn"], miss["details"]["item"]) == (1, 3)
    assert "shrank from 5 items to 3" in miss["text"]


def test_real_pi_continuations_are_followed_across_a_full_resend(world, standin):
    first = Reply(reasoning("hm"), tool_call("bash", {"command": "echo hi"}), usage=MISS)
    standin.reply(first, *(Reply("Done.", usage=MISS) for _ in range(4)))
    pi = world.pi_session()
    pi.prompt("one")
    pi.prompt("two")
    world.pitap("tier", "fast")
    pi.prompt("three")
    pi.command("set_thinking_level", level="high")
    pi.prompt("four")
    turns = [turn for turn in world.turns(5) if turn["outcome"] == "completed"]
    assert [turn["continued"] for turn in turns[:4]] == [False, True, True, False]
    found = [finding(world, "cache", turn["id"]) for turn in turns[1:]]
    assert [one["cause"] for one in found] == [
        "prefix_unchanged",
        "prefix_unchanged",
        "tier",
        "prefix_unchanged",
    ]
    assert not any(one["details"]["also"] for one in found)
    assert [turn["effort"] for turn in world.turns()[-2:]] == ["medium", "high"]


def test_a_cut_socket_and_the_fall_back_to_sse(world, standin):
    standin.reply(Reply("so far", Pause(0.3), Close(1011)), "Recovered.")
    assert world.pi("hello").text == "Recovered."
    cut = finding(world, "outcome", 1)
    assert cut["details"].pop("silence_ms") > 0
    assert (
        cut["details"].items()
        >= {"closed_by": "server", "close_code": 1011, "last_event": "response.output_item.done"}.items()
    )
    assert "in turn 2" in finding(world, "transport", 1)["text"]
    assert "turn 1 was on a WebSocket (cut)" in finding(world, "transport")["text"]
    ledger.edit(world, lambda db: db.execute("UPDATE turns SET silence_ms = 95000 WHERE id = 2"))
    assert (
        finding(world, "outcome")["text"]
        == "The answer stalled, then completed. The longest silence was 95.0s."
    )


@pytest.mark.usefixtures("relayed")
def test_a_refused_upgrade_and_a_rejected_request(world, standin):
    standin.fail("/codex/responses", Status(426, "no"), times=1)
    assert world.pi("hello").stop_reason == "stop"
    assert "the WebSocket was refused (426" in finding(world, "transport")["text"]
    standin.reply(Status.error(429, SECRET, code="rate_limit_exceeded"))
    world.client(API_KEY).sse()
    text = world.pitap("why").stdout
    assert "(status 429, rate_limit_exceeded)" in text
    assert SECRET not in text


def test_another_model_raises_one_notice(world, standin):
    standin.reply(
        Reply("a", model="gpt-6.2-sol-2026-11-02"), *(Reply("b", model="gpt-6-luna") for _ in range(2))
    )
    pi = world.pi_terminal()
    for count, prompt in enumerate(["one", "two", "three"], 1):
        pi.wait_for("gpt-6.2-sol")
        pi.submit(prompt)
        world.turns(count)
    pi.submit("/openai-why 1")
    screen = pi.wait_for("Turn 1")
    assert screen.count("OpenAI answered with") == 1
    assert finding(world, "model")["details"] == {"asked": "gpt-6.2-sol", "served": "gpt-6-luna"}


def test_nothing_to_explain(world):
    assert "No turn to explain yet" in world.pitap("why").stdout
    missing = world.pitap("why", "7", check=False)
    assert (missing.returncode, "There is no turn 7" in missing.stderr) == (1, True)
    assert world.pitap("why", "last-one", check=False).returncode == 2
