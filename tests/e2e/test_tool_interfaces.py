"""Every tool through every interface, with every way in which the service can fail."""

import asyncio
import contextlib
import json
import signal
import ssl
from dataclasses import dataclass

import httpx
import mcp
import pytest
from aiohttp import web

from tests.standin import Gate, Reply, Silence, StandIn, Status, tool_call
from tests.support import eventually, wait_until
from tests.support.world import PITAP, World

pytestmark = [pytest.mark.e2e, pytest.mark.anyio]
QUESTIONS = {
    "state": {"log": "timed out"},
    "questions": {"flaky": {"type": "bool", "instructions": "Is it?"}},
}
SETTINGS = """
ask = {{enabled = true, model = "gpt-6-sol", timeout = {0}}}
decide = {{enabled = true, model = "openai/gpt-6-luna", timeout = {0}}}
image.timeout = {0}
search.timeout = {0}
"""


@dataclass
class Case:
    name: str
    path: str
    arguments: dict
    command: tuple
    shown: str
    limit: int


CASES = [
    Case("openai_image", "/generations", {"prompt": "otter"}, ("image", "otter"), "96x64", 96 * 2**20),
    Case("openai_websearch", "/search", {"query": "otter"}, ("search", "otter"), "Otter facts", 2**20),
    Case("codex_ask", "/responses", {"prompt": "Why?"}, ("ask", "Why?"), "Hello from the", 64 * 2**20),
    Case("openai_decide", "/decisions", QUESTIONS, ("decide",), "flaky", 2**20),
]


class Body(Status):
    """A 200 made of `count` chunks, which may stop short of its promised length."""

    def __init__(self, chunk, count=1, missing=0):
        super().__init__(200)
        self.chunk, self.count, self.missing = chunk, count, missing

    def response(self):
        async def chunks():
            for _ in range(self.count):
                yield self.chunk

        length = {"Content-Length": str(len(self.chunk) * self.count + self.missing)}
        response = web.Response(body=chunks(), headers=length)
        response.force_close()
        return response


def faults(case):
    return [
        (Status.error(401, "Expired"), "/login"),
        (Status(403, "<html>Just a moment</html>"), "not a login problem"),
        (Status.error(429, "Slow down", {"retry-after": "120"}), "resets in 2m"),
        (Body(b'{"output": "half', missing=100), "broke before"),
        (Body(b":" + b" " * (2**20 - 3) + b"\n\n", case.limit // 2**20 + 1), "is larger than"),
    ]


def configure(world, timeout=60):
    world.pitap_home.mkdir(exist_ok=True)
    (world.pitap_home / "settings.toml").write_text(SETTINGS.format(timeout))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with StandIn() as standin, World(tmp_path_factory.mktemp("interfaces"), standin) as world:
        world.start()
        yield world
    assert not standin.crashes


@pytest.fixture
def served(running):
    """One daemon for all the tests here."""
    running.standin.heal()
    running.standin.requests.clear()
    configure(running)
    return running


def http(world, proxied=False):
    daemon = json.loads((world.pitap_home / "daemon.json").read_text())
    options = {"base_url": f"http://127.0.0.1:{daemon['control_port']}"}
    if proxied:
        trust = ssl.create_default_context(cafile=world.wiring()["NODE_EXTRA_CA_CERTS"])
        options = {
            "base_url": "https://pitap.invalid",
            "proxy": world.wiring()["HTTPS_PROXY"],
            "verify": trust,
        }
    headers = {"Authorization": f"Bearer {daemon['token']}"}
    params = {"folder": str(world.project)}
    return httpx.AsyncClient(headers=headers, params=params, trust_env=False, timeout=60, **options)


def mcp_client(world, **options):
    server = mcp.StdioServerParameters(command=str(PITAP), args=["mcp"], env=world.env, cwd=world.project)
    return mcp.Client(server, **options)


@contextlib.asynccontextmanager
async def connected(world, interface):
    """A function of a case that gives whether the call succeeded, and its text."""

    async def by_command(case):
        piped = json.dumps(QUESTIONS) if case.arguments is QUESTIONS else ""
        done = await asyncio.to_thread(world.pitap, *case.command, input=piped, check=False)
        assert done.returncode in (0, 1)
        return done.returncode == 0, " ".join((done.stdout + done.stderr).split())

    async def by_http(case):
        answer = (await client.post(f"/tools/{case.name}", json=case.arguments)).json()
        return answer.get("is_error") is False, answer.get("error") or answer["text"]

    async def by_mcp(case):
        result = await client.call_tool(case.name, case.arguments)
        return not result.is_error, result.content[0].text

    async with mcp_client(world) if interface == "mcp" else http(world, interface == "proxy") as client:
        yield {"cli": by_command, "mcp": by_mcp}.get(interface, by_http)


@pytest.mark.parametrize("interface", ["cli", "http", "proxy", "mcp"])
async def test_success_and_each_failure_reach_the_caller_and_the_ledger(served, interface):
    standin, before, expected = served.standin, len(served.json("log", "-n", "1000")), []

    async def check(case, wanted, outcome):
        sent = len(standin.seen(case.path))
        succeeded, text = await call(case)
        assert (succeeded, wanted in text) == (outcome == "completed", True), (case.name, text)
        assert len(standin.seen(case.path)) == sent + 1
        expected.append((case.name, outcome))

    async with connected(served, interface) as call:
        for case in CASES:
            await check(case, case.shown, "completed")
            for fault, wanted in faults(case):
                standin.fail(case.path, fault)
                await check(case, wanted, "cut" if "broke" in wanted else "failed")
        configure(served, timeout=1)
        for case in CASES:
            standin.fail(case.path, Silence())
        for succeeded, text in await asyncio.gather(*map(call, CASES)):
            assert (succeeded, "within 1s" in text) == (False, True), text
    rows = served.json("log", "-n", "1000")[before:]
    assert [(row["kind"], row["outcome"]) for row in rows[: len(expected)]] == expected
    assert [row["error"] for row in rows[len(expected) :]] == ["TimedOut"] * len(CASES)


@pytest.mark.parametrize("proxied", [False, True])
async def test_the_endpoints_list_guard_and_refuse(served, proxied):
    async with http(served, proxied) as client:
        tools = {tool["name"]: tool for tool in (await client.get("/tools")).json()["tools"]}
        assert tools["openai_image"]["input_schema"]["required"] == ["prompt"]
        served.pitap("config", "set", "image.enabled", "false")
        assert tools.keys() - {tool["name"] for tool in (await client.get("/tools")).json()["tools"]} == {
            "openai_image"
        }
        for name, body, status in [
            ("openai_image", {"prompt": "x"}, 403),
            ("nope", {}, 404),
            ("openai_websearch", {"query": 7}, 400),
            ("openai_websearch", [], 400),
            ("codex_ask", {"prompt": "x", "images": ["../a.png"]}, 400),
        ]:
            answer = await client.post(f"/tools/{name}", json=body)
            assert (answer.status_code, "error" in answer.json()) == (status, True)
        client.headers["Authorization"] = "Bearer wrong"
        assert (await client.get("/tools")).status_code == 401
        assert (await client.post("/tools/openai_websearch", json={"query": "x"})).status_code == 401
    assert not any(served.standin.seen(case.path) for case in CASES)


async def test_without_a_folder_an_image_goes_to_pis_own(served):
    async with http(served) as client:
        client.params = {}
        answer = (await client.post("/tools/openai_image", json={"prompt": "x"})).json()
    assert answer["data"]["path"].startswith(str(served.agent_dir.resolve() / "generated-images"))
    assert answer["images"][0]["base64"].startswith("iVBOR")


@pytest.mark.parametrize("proxied", [False, True])
async def test_an_answer_streams_and_hanging_up_cancels_it(served, proxied):
    served.standin.reply(Reply("One", Gate(), "never"))
    accept = {"Accept": "application/x-ndjson"}
    async with (
        http(served, proxied) as client,
        client.stream("POST", "/tools/codex_ask", json={"prompt": "x"}, headers=accept) as answer,
    ):
        lines = answer.aiter_lines()
        assert [json.loads(await anext(lines)) for _ in range(2)] == [
            {"progress": "Asking gpt-6-sol"},
            {"delta": "One"},
        ]
    await eventually(lambda: served.standin.turns[-1].connection.closed)
    assert served.json("log")[-1]["outcome"] == "cancelled"


@pytest.mark.parametrize("daemon", [True, False])
def test_ctrl_c_cancels_the_request(served, world, daemon):
    world = served if daemon else world
    world.standin.fail("/generations", gate := Gate())
    process = world.spawn(PITAP, "image", "otter")
    gate.wait()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 1
    assert "Traceback" not in process.stderr.read()
    wait_until(lambda: world.standin.seen("/generations")[-1].connection.closed)
    assert world.json("log")[-1]["outcome"] == "cancelled"


async def test_mcp_gives_images_and_progress_cancels_and_follows_the_settings(served):
    heard = []

    async def hear(progress, total, message):
        heard.append(message)

    async with mcp_client(served) as client:
        result = await client.call_tool("openai_image", {"prompt": "otter", "output_path": "mcp.webp"})
        assert result.content[1].mime_type == "image/webp"
        assert result.structured_content["path"] == str(served.project.resolve() / "mcp.webp")

        served.standin.fail("/search", gate := Gate())
        call = asyncio.create_task(
            client.call_tool("openai_websearch", {"query": "x"}, progress_callback=hear)
        )
        await eventually(lambda: gate.reached and "Searching" in heard)
        call.cancel()
        await eventually(lambda: served.standin.seen("/search")[-1].connection.closed)

        await client.list_tools()
        async with client.listen(tools_list_changed=True) as changes:
            served.pitap("decide", "off")
            await anext(aiter(changes))
        assert "openai_decide" not in [tool.name for tool in (await client.list_tools()).tools]
        assert "switched off" in (await client.call_tool("openai_decide", QUESTIONS)).content[0].text


def test_pi_as_an_mcp_client(world, standin):
    configure(world)
    server = {"command": str(PITAP), "args": ["mcp"], "exposure": "direct", "env": world.env}
    (world.agent_dir / "mcp.json").write_text(json.dumps({"mcpServers": {"pitap": server}}))
    for case in CASES:
        standin.reply(Reply(tool_call(f"mcp__pitap__{case.name}", case.arguments)))
        standin.reply(*["Hello from the stand-in."] * (case.name == "codex_ask"))
    run = world.pi("Use them all", direct=True)
    for case, output in zip(CASES, run.tool_outputs, strict=True):
        assert case.shown in output
    assert "input_image" in json.dumps(standin.turns[-1].full_input)


def test_success_and_each_failure_reach_pis_model_through_the_bridge(served):
    standin, pi = served.standin, served.pi_session()

    def check(case, fault, wanted):
        # A question goes to the same path as pi's own turns, so its answer takes its place among theirs.
        asks = case.name == "codex_ask"
        standin.reply(Reply(tool_call(case.name, case.arguments)), *[fault or case.shown] * asks, "Done.")
        if fault and not asks:
            standin.fail(case.path, fault)
        sent = len(standin.seen(case.path))
        (result,) = pi.prompt("Use it").messages("toolResult")
        assert (result["isError"], wanted in result["content"][0]["text"]) == (bool(fault), True), result
        assert wanted in json.dumps(standin.turns[-1].full_input[-3:])
        assert asks or len(standin.seen(case.path)) == sent + 1

    for case in CASES:
        for fault, wanted in [(None, case.shown), *faults(case)]:
            check(case, fault, wanted)
    configure(served, timeout=1)
    for case in CASES:
        check(case, Silence(), "within 1s")
    pi.close()
