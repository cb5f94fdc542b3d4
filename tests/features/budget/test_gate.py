"""Every paid call passes the budget's gate, and reaches the ledger."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import mcp
import pytest

from pitap.wire.payload import MAX_BODY
from pitap.wire.turn import Turn
from tests.standin import API_KEY, CODEX, Cut, Event, Gate, Reply, Status, Usage
from tests.standin.endpoints.images import picture
from tests.standin.limits import MonthlyCap, SideAllowance
from tests.support import ledger
from tests.support.client import MODEL, encode
from tests.support.waiting import wait_until
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e

CHAT = {"model": MODEL, "messages": [{"role": "user", "content": "Hello"}]}
QUESTION = {"type": "predicate", "name": "fine", "instructions": "Is it fine?"}
# A path, the request, and the kind, model and input tokens of its row.
CALLS = [
    ("chat/completions", {"json": CHAT}, ("turn", MODEL, 100)),
    ("responses", {"json": {"model": MODEL, "input": "Hello"}}, ("turn", MODEL, 100)),
    ("responses/compact", {"json": {"model": MODEL, "input": "Hello"}}, ("compaction", MODEL, 5000)),
    (
        "images/generations",
        {"json": {"model": "gpt-image-2", "prompt": "otter"}},
        ("image", "gpt-image-2", 12),
    ),
    (
        "images/edits",
        {"data": {"model": "gpt-image-2", "prompt": "otter"}, "files": {"image": ("a.png", picture())}},
        ("image", "gpt-image-2", 312),
    ),
    (
        "decisions",
        {"json": {"model": "gpt-6-luna", "input": "It is.", "questions": [QUESTION]}},
        ("decision", "gpt-6-luna", 90),
    ),
]
# 200,000 tokens, at $2 for a million.
LONG_PROMPT = "word" * 200_000


def post(client, path, headers=None, **request):
    return client.http.post(
        f"https://api.openai.com/v1/{path}", headers=client.headers | (headers or {}), **request
    )


def reach_stop(world):
    """Spend as another process would, behind the daemon's back."""
    world.pitap("budget", "set", "dollars", "--stop", "10")
    ledger.add_turns(world, [Turn(time.time(), login="api_key", cost_usd=10)])


def is_refusal(answer):
    return answer["error"]["code"] == "pitap_refused"


def test_every_api_is_counted_and_then_stopped(world, standin):
    client = world.client(API_KEY)
    for path, request, _ in CALLS:
        assert post(client, path, **request).status_code == 200
    rows = world.turns(len(CALLS))
    assert [(row["kind"], row["model"], row["input_tokens"]) for row in rows] == [call[2] for call in CALLS]
    assert {row["outcome"] for row in rows} == {"completed"}
    assert all(row["cost_usd"] > 0 for row in rows)

    reach_stop(world)
    for path, request, _ in CALLS:
        assert is_refusal(post(client, path, **request).json())
        assert len(standin.seen(path)) == 1
    assert client.http.get("https://api.openai.com/v1/models", headers=client.headers).status_code != 400


def test_real_pi_on_chat_completions_gets_its_tier_and_its_stop(world, standin):
    provider = {
        "baseUrl": "https://api.openai.com/v1",
        "api": "openai-completions",
        "apiKey": world.tokens[API_KEY],
        "models": [{"id": MODEL}],
    }
    (world.agent_dir / "models.json").write_text(json.dumps({"providers": {"chat": provider}}))
    world.pitap("tier", "fast")
    world.pitap("config", "set", "verbosity", "low")
    standin.reply(Reply("Done.", usage=Usage(input=100_000, output=0)))
    assert world.pi("--model", f"chat/{MODEL}", "hello", login=API_KEY).errors == []
    (sent,) = standin.seen("/chat/completions")
    assert sent.body["service_tier"] == "priority"
    (row,) = world.turns()
    assert (row["outcome"], row["tier_sent"], row["cost_usd"]) == ("completed", "priority", 0.4)
    assert row["session"]

    reach_stop(world)
    stopped = world.pi("--model", f"chat/{MODEL}", "hello", login=API_KEY)
    assert "out of budget" in stopped.errors[0]
    assert (stopped.of_type("auto_retry_start"), len(standin.turns)) == ([], 1)


def test_a_request_that_cannot_be_read_does_not_pass_a_stop(world, standin):
    client = world.client(API_KEY)
    body = encode(client.body())
    assert post(client, "responses", content=iter([body])).status_code == 200
    reach_stop(world)
    assert is_refusal(post(client, "responses", content=iter([body])).json())
    assert is_refusal(post(client, "responses", {"content-encoding": "compress"}, content=body).json())
    assert is_refusal(post(client, "/responses/", content=b"{not json").json())
    assert client.sse(b" " * MAX_BODY + body).error
    assert is_refusal(client.turn("websocket", b"{not json").events[-1])
    assert len(standin.turns) == 1


def test_turns_without_usage_get_a_marked_estimate_that_counts(world, standin):
    world.pitap("budget", "set", "dollars", "--stop", "1")
    client = world.client(API_KEY)
    standin.reply(Reply("so far", Cut()), Reply("so far", gate := Gate()))
    assert client.sse(LONG_PROMPT).error
    with client.stream(LONG_PROMPT):
        gate.wait()
    world.turns(2)
    messages = [{"role": "user", "content": LONG_PROMPT}]
    post(client, "chat/completions", json=CHAT | {"messages": messages, "stream": True})
    rows = world.turns(3)
    assert [row["outcome"] for row in rows] == ["cut", "cancelled", "completed"]
    for row in rows:
        assert (row["cost_is_estimate"], row["input_tokens"]) == (True, None)
        assert row["cost_usd"] == pytest.approx(0.4, rel=0.01)
    assert is_refusal(client.sse().json())
    assert "$1.20 of today's figure is an estimate" in world.pitap("budget").stdout
    assert "~$0.40" in world.pitap("log").stdout
    assert "~$1.20" in world.pitap("stats").stdout


def test_a_turn_of_a_killed_daemon_gets_an_estimate(world, standin):
    standin.reply(Reply("so far", gate := Gate()))
    with world.client(API_KEY).stream(LONG_PROMPT):
        gate.wait()
        noted = []
        query = "SELECT * FROM unfinished"
        wait_until(lambda: ledger.edit(world, lambda db: noted.extend(db.execute(query))) or noted)
        world.daemon().kill()
    world.start()
    (row,) = world.turns()
    assert (row["cost_is_estimate"], row["cost_usd"]) == (True, pytest.approx(0.4, rel=0.1))


def test_fifty_turns_at_once_overshoot_by_one(world, standin):
    world.pitap("budget", "set", "dollars", "--stop", "1")
    gate = Gate()
    standin.responder = lambda turn: Reply(gate, "Done.", usage=Usage(input=200_000, output=0))
    clients = [world.client(API_KEY) for _ in range(50)]
    with ThreadPoolExecutor(len(clients)) as pool:
        answers = [pool.submit(client.sse, LONG_PROMPT) for client in clients]
        wait_until(lambda: sum(answer.done() for answer in answers) + len(standin.turns) == len(clients))
        gate.release()
    refused = [answer.result().json() for answer in answers if not answer.result().completed]
    assert len(refused) == 47
    assert "more under way" in refused[0]["error"]["message"]
    world.turns(3)
    assert world.json("budget")["dollars"]["now"] == 1.2


@pytest.mark.anyio
async def test_a_running_mcp_server_and_the_daemon_share_their_figures(world, standin):
    world.settings(decide={"enabled": True, "model": "openai/gpt-6-luna"})
    world.pitap("budget", "set", "dollars", "--stop", "0.3")
    world.pitap("budget", "set", "quota", "--stop", "10")
    questions = {
        "state": {"it": "is"},
        "questions": {"fine": {"type": "bool", "instructions": "Is it fine?"}},
    }
    server = mcp.StdioServerParameters(command=str(PITAP), args=["mcp"], env=world.env, cwd=world.project)
    world.start()
    async with mcp.Client(server) as client:
        assert not (await client.call_tool("openai_decide", questions)).is_error
        assert not (await client.call_tool("openai_websearch", {"query": "otters"})).is_error
        assert world.json("budget")["dollars"]["now"] == world.turns(2)[0]["cost_usd"] > 0

        standin.reply(Reply("Done.", usage=Usage(input=200_000)))
        standin.limits.secondary.used_percent = 95
        assert all(world.client(login).sse().completed for login in (API_KEY, CODEX))
        world.turns(4)
        calls = {
            "openai_decide": questions,
            "openai_websearch": {"query": "x"},
            "openai_image": {"prompt": "x"},
        }
        for tool, arguments in calls.items():
            assert "out of budget" in (await client.call_tool(tool, arguments)).content[0].text
    assert "out of budget" in world.pitap("image", "otter", check=False).stderr
    assert [len(standin.seen(path)) for path in ("/decisions", "/search", "/generations")] == [1, 1, 0]


def test_lanes_keep_their_own_usage(world, standin):
    standin.reply(
        Reply(gate := Gate(), "Slow.", usage=Usage(input=111)), Reply("Quick.", usage=Usage(input=222))
    )
    socket = world.client(API_KEY).websocket()
    socket.send(stream_id="slow", model="gpt-6-astra")
    gate.wait()
    assert socket.turn(stream_id="quick").events[-1]["stream_id"] == "quick"
    gate.release()
    assert socket.answer().completed
    rows = world.turns(2)
    assert [(row["model"], row["input_tokens"]) for row in rows] == [(MODEL, 222), ("gpt-6-astra", 111)]


@pytest.mark.parametrize("lane", [{}, {"stream_id": "main"}])
def test_a_steered_successor_has_its_own_row_and_steering_is_stopped(world, standin, lane):
    steered = {"incomplete_details": {"reason": "steered"}}
    first, second = Gate(), Gate()
    standin.reply(
        Reply(first, usage=Usage(input=111), end="incomplete", final=steered),
        Reply(second, "Smaller.", usage=Usage(input=222)),
    )
    socket = world.client(API_KEY).websocket()

    def steer_next_response():
        created, _ = socket.receive(), socket.receive()
        steer = {"type": "response.steer", "previous_response_id": created["response"]["id"], "input": "Less"}
        socket.send(encode(steer))
        return socket.receive()

    socket.send(model="gpt-6-astra", service_tier="priority", **lane)
    assert steer_next_response()["type"] == "response.steer.accepted"
    first.release()
    socket.answer()
    reach_stop(world)
    refusal = steer_next_response()
    assert (refusal["type"], is_refusal(refusal)) == ("response.steer.failed", True)
    second.release()
    assert socket.answer().completed
    rows = [row for row in world.turns(3) if row["model"]]
    assert [(row["outcome"], row["input_tokens"], row["model"], row["tier_sent"]) for row in rows] == [
        ("incomplete", 111, "gpt-6-astra", "priority"),
        ("completed", 222, "gpt-6-astra", "priority"),
    ]


def test_realtime_responses_are_counted_and_then_stopped(world):
    client = world.client(API_KEY)
    client.address = "api.openai.com/v1/realtime?model=gpt-realtime"
    socket = client.websocket()
    asking = [b'{"type":"response.create"}', b'{"type":"input_audio_buffer.append","audio":"AAAA"}']
    for message in asking:
        assert socket.turn(message).events[-1]["type"] == "response.done"
    for row in world.turns(2):
        assert (row["kind"], row["model"], row["output_audio_tokens"]) == ("realtime", "gpt-realtime", 100)
    reach_stop(world)
    for message in asking:
        assert is_refusal(socket.turn(message).events[-1])


@pytest.mark.usefixtures("relayed")
def test_a_last_event_with_no_blank_line_and_a_code_under_detail_are_read(world, standin):
    completed = {"type": "response.completed", "response": {"usage": Usage(input=640, output=12).wire()}}
    standin.reply(
        Reply(Event(b"event: response.completed\ndata: " + encode(completed)), end=None),
        Status(402, {"detail": {"code": "deactivated_workspace"}}),
    )
    client = world.client()
    client.sse()
    client.sse()
    whole, refused = world.turns(2)
    assert (whole["outcome"], whole["input_tokens"], whole["output_tokens"]) == ("completed", 640, 12)
    assert (refused["error"], refused["cost_usd"]) == ("deactivated_workspace", None)
    assert "deactivated_workspace" in world.pitap("why").stdout


def test_a_stop_holds_a_monthly_cap_that_traffic_never_reports(world, standin):
    world.quiet()
    standin.limits.plan = "business"
    standin.limits.cap = MonthlyCap(used=11_500)
    world.pitap("budget", "set", "quota", "--stop", "10")
    assert is_refusal(world.client().sse().json())
    assert standin.turns == []


def test_a_model_with_its_own_allowance_is_judged_by_that(world, standin):
    standin.limits.sides["gpt-6-astra"] = SideAllowance()
    client = world.client()
    assert all(client.sse(model=model).completed for model in (MODEL, "gpt-6-astra"))
    world.pitap("budget", "set", "quota", "--stop", "20")
    assert "12% of the Side Model weekly quota" in client.sse(model="gpt-6-astra").json()["error"]["message"]
    assert client.sse().completed
