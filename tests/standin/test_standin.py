import httpx
import pytest

from tests.standin import (
    API_KEY,
    CODEX,
    SIGNIN,
    BadCertificate,
    Close,
    Cut,
    Gate,
    Reply,
    Reset,
    Status,
    Usage,
    rules,
)
from tests.standin.endpoints.downloads import BLOCK, SMALL
from tests.support import wait_until
from tests.support.fence import refuse_other_hosts

both_transports = pytest.mark.parametrize("transport", ["sse", "websocket"])


@pytest.fixture
def client(world):
    return world.client(direct=True)


def test_other_hosts_are_refused(client, standin):
    with pytest.raises(httpx.ProxyError, match="403"):
        client.http.get("https://unknown.example.test/")
    assert [(c.host, c.status) for c in standin.connections] == [("unknown.example.test", 403)]


def test_a_forgotten_chain_leads_nowhere():
    with pytest.raises(httpx.ProxyError, match="403"):
        httpx.get("https://git.example.test/small")
    with pytest.raises(PermissionError, match="loopback"):
        refuse_other_hosts("socket.getaddrinfo", ("git.example.test", 443))


def test_the_proxy_password(world, client, standin):
    standin.password = "p@ss word"
    assert "407" in str(client.sse().error)
    assert world.client(direct=True).sse().completed


def test_downloads(client):
    assert client.http.get("https://git.example.test/small").content == SMALL
    assert client.http.get("https://git.example.test/large?megabytes=20").content == BLOCK * 20


@pytest.mark.parametrize(("login", "other"), [(CODEX, API_KEY), (CODEX, SIGNIN), (API_KEY, CODEX)])
def test_a_token_for_the_other_host(world, login, other):
    headers = {"authorization": f"Bearer {world.tokens[other]}"}
    assert world.client(login, direct=True, headers=headers).sse().status == 401


@pytest.mark.parametrize(
    ("login", "fields"),
    [
        *[(CODEX, {"service_tier": tier}) for tier in ("flex", "fast", "auto")],
        (CODEX, {"service_tier": "priority", "model": "gpt-daybreak-red-latest"}),
        (CODEX, {"store": True}),
        (CODEX, {"input": "text"}),
        (CODEX, {"reasoning": {"effort": "none"}}),
        (CODEX, {"previous_response_id": "resp_1"}),
        (CODEX, {"input": [{"type": "function_call_output", "call_id": "lost", "output": ""}]}),
        (CODEX, {"headers": {rules.LITE_HEADER: "true"}}),
        (SIGNIN, {"max_output_tokens": 5}),
        (SIGNIN, {"stream": False}),
        (SIGNIN, {"service_tier": "flex"}),
        (SIGNIN, {"input": [{"role": "system", "content": "Be brief."}]}),
        (API_KEY, {"service_tier": "flex", "model": "gpt-4o"}),
        (API_KEY, {"service_tier": "ultrafast", "model": "gpt-5.5"}),
        (API_KEY, {"text": {"verbosity": "low"}, "model": "gpt-4o"}),
        (API_KEY, {"prompt": b"{not json"}),
    ],
)
def test_rejections(world, standin, login, fields):
    assert world.client(login, direct=True).sse(**fields).status == 400
    assert standin.turns[0].status == 400


@pytest.mark.parametrize(
    ("login", "sent", "echoed"),
    [
        (CODEX, "priority", "default"),
        (CODEX, "ultrafast", "default"),
        (SIGNIN, "priority", "default"),
        (API_KEY, "fast", "priority"),
        (API_KEY, "flex", "flex"),
        (API_KEY, "ultrafast", "ultrafast"),
    ],
)
def test_tier_echo(world, login, sent, echoed):
    answer = world.client(login, direct=True).sse(model="gpt-6.1-sol", service_tier=sent)
    assert answer.response["service_tier"] == echoed


def test_a_continuation_belongs_to_its_socket(client, standin):
    socket = client.websocket()
    warm = socket.turn(input=[], generate=False)
    first = socket.turn("One", previous_response_id=warm.response["id"])
    assert (warm.text, first.events[0]["type"]) == ("", "codex.rate_limits")
    stranger = client.turn("websocket", "Two", previous_response_id=first.response["id"])
    assert stranger.events[-1]["error"]["code"] == "previous_response_not_found"
    assert socket.turn("Two", previous_response_id=first.response["id"]).completed
    assert [item["role"] for item in standin.turns[-1].full_input] == ["user", "assistant", "user"]


@pytest.mark.parametrize("encoding", [None, "gzip", "deflate", "br", "zstd"])
def test_encoded_streams_without_a_content_type(client, standin, encoding):
    standin.reply(Reply("日本語 🎉 \ud83d", encoding=encoding, content_type=None, usage=Usage(input=7)))
    answer = client.sse()
    assert (answer.text, answer.response["usage"]["input_tokens"]) == ("日本語 🎉 \ud83d", 7)
    assert "content-type" not in answer.headers
    assert answer.headers.get("content-encoding") == encoding
    assert answer.headers["x-codex-primary-used-percent"] == "35"


@both_transports
@pytest.mark.parametrize("fault", [Cut(), Reset()])
def test_a_broken_stream(client, standin, transport, fault):
    standin.reply(Reply("So far", fault))
    answer = client.turn(transport)
    assert answer.error
    assert not answer.completed
    assert answer.text == "So far" or isinstance(fault, Reset)


@pytest.mark.parametrize("position", [0, 1, 500])
def test_a_cut_at_a_byte(client, standin, position):
    standin.reply(*[Reply("Hello", cut_at=position)] * 2)
    answer = client.sse()
    assert (answer.status, len(answer.content), bool(answer.error)) == (200, position, True)
    assert client.turn("websocket").error.rcvd is None


def test_errors_and_close_frames(client, standin):
    standin.reply(
        *[Status.error(429, "Used up", {"x-why": "limit"}, type="usage_limit_reached")] * 2, Close(1011)
    )
    assert client.sse().json()["error"]["type"] == "usage_limit_reached"
    assert client.turn("websocket").events[0]["headers"] == {"x-why": "limit"}
    assert client.turn("websocket").error.rcvd.code == 1011


def test_a_gate_holds_the_stream(client, standin):
    standin.reply(Reply("Before", gate := Gate(), "After"))
    socket = client.websocket()
    socket.send()
    gate.wait()
    assert standin.turns[0].events[-1]["item"]["content"][0]["text"] == "Before"
    gate.release()
    assert socket.answer().text == "BeforeAfter"


def test_faults_by_path(client, standin):
    standin.fail("/small", Status(403, "<html>Blocked</html>", {"cf-mitigated": "challenge"}))
    standin.fail("/small", Reset(), after=True)
    assert client.http.get("https://git.example.test/small").headers["content-type"] == "text/html"
    with pytest.raises(httpx.TransportError):
        client.http.get("https://git.example.test/small")
    assert client.http.get("https://git.example.test/small").content == SMALL
    assert len(standin.seen("/small")) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Status(502), "502"),
        (BadCertificate("untrusted"), "local issuer"),
        (BadCertificate("wrong-host"), "mismatch"),
        (BadCertificate("expired"), "expired"),
    ],
)
def test_faults_on_connect(client, standin, fault, message):
    standin.fail_connect(fault)
    assert message in str(client.sse().error)
    assert client.sse().completed


def test_closing_and_stalling_connections(client, standin):
    assert client.sse().completed
    standin.close_connections()
    assert wait_until(lambda: standin.connections[0].closed_by) == "server"
    wait_until(lambda: not standin.open_connections)
    assert client.sse().completed
    standin.stall_connections()
    client.http.timeout = 0.2
    assert isinstance(client.sse().error, httpx.ReadTimeout)
    assert len(standin.turns) == 2


def test_distance_is_paid_before_the_request_arrives(client, standin):
    standin.rtt, standin.uplink = 0.05, 1_000_000
    assert client.sse("x" * 100_000, compress=False).completed
    # A lower bound holds on any machine: TCP, TLS, half a trip and the upload.
    assert standin.turns[0].received_at - standin.connections[0].opened_at >= 2.5 * 0.05 + 0.1


@pytest.mark.parametrize(("version", "listed"), [("0.182.0", True), ("0.60.0", False)])
def test_the_catalog_is_empty_for_an_old_client(client, version, listed):
    url = f"https://chatgpt.com/backend-api/codex/models?client_version={version}"
    assert bool(client.http.get(url, headers=client.headers).json()["models"]) == listed
