import asyncio
import gzip
import json

import pytest

import pitap
from pitap.backend import errors
from pitap.backend.client import Client
from pitap.backend.credentials import Credential, Credentials
from pitap.wire.identity import Identity
from tests.standin import CODEX, BadCertificate, Cut, Gate, Reply, Reset, Silence, Status
from tests.support import eventually

pytestmark = pytest.mark.anyio
USAGE = "https://chatgpt.com/backend-api/wham/usage"
RESPONSES = "https://chatgpt.com/backend-api/codex/responses"
ASK = {"model": "gpt-6.1-sol", "store": False, "stream": True, "input": [{"role": "user", "content": "Hi"}]}
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
async def client(inside):
    client = Client(Credentials())
    yield client
    await client.close()


async def get(client, **options):
    return await client.request("GET", USAGE, await client.credentials.of(Identity.own(), "codex"), **options)


async def test_a_call_says_who_makes_it_and_keeps_no_cookie(client, standin, world):
    standin.fail("/usage", Status(200, {}, {"Set-Cookie": "account=first"}))
    await get(client)
    assert (await (await get(client)).json())["plan_type"] == "plus"
    headers = standin.requests[-1].headers
    assert headers["User-Agent"] == f"pitap/{pitap.__version__}"
    assert (headers["originator"], headers["chatgpt-account-id"]) == ("pi", "acct-invented")
    assert headers["Authorization"] == f"Bearer {world.tokens[CODEX]}"
    assert "Cookie" not in headers
    assert len(standin.connections) == 1


@pytest.mark.parametrize(
    ("fault", "kind", "said"),
    [
        (Status.error(401, "Expired", code="token_expired"), errors.LoginExpired, "/login openai-codex"),
        (Status(403, "<html>Just a moment</html>"), errors.EdgeBlocked, "not a login problem"),
        (Status(503, "x", {"cf-mitigated": "challenge"}), errors.EdgeBlocked, "Cloudflare"),
        (Status(403, {"detail": "Access denied"}), errors.Rejected, "Access denied"),
        (Status.error(429, "No", resets_in_seconds=7200), errors.LimitReached, "resets in 2h 0m"),
        (Status(500, "plain \x1b[31mwords"), errors.Rejected, "plain [31mwords"),
        (Status(400, {"error": {"message": ["odd"]}, "detail": 7}), errors.Rejected, "answered 400."),
        (Status(302, "", {"Location": "https://api.openai.com/v1/models"}), errors.Rejected, "no redirects"),
        (Reset(), errors.Interrupted, "broke"),
        (Status(200, b"x" * 5 * 2**20), errors.BadAnswer, "larger than 4 MiB"),
        (Status(200, gzip.compress(bytes(50 * 2**20)), GZIP), errors.BadAnswer, "larger than 4 MiB"),
        (Status(200, gzip.compress(b"{}")[:-4], GZIP), errors.BadAnswer, "cut short"),
        (Status(200, b"not gzip", GZIP), errors.BadAnswer, "not valid gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_failure_is_named_and_never_retried(client, standin, fault, kind, said):
    standin.fail("/usage", fault)
    with pytest.raises(errors.BackendError) as caught:
        await get(client)
    assert type(caught.value) is kind
    assert said in str(caught.value)
    assert len(standin.requests) == 1


@pytest.mark.parametrize("fault", [Status(502), BadCertificate(), BadCertificate("wrong-host")])
async def test_nothing_is_sent_over_a_connection_that_failed(client, standin, fault):
    standin.fail_connect(fault)
    with pytest.raises(errors.Unreachable, match=r"Cannot reach chatgpt\.com"):
        await get(client)
    assert not standin.requests


async def test_silence_ends_in_a_timeout(client, standin):
    standin.fail("/usage", Silence())
    with pytest.raises(errors.TimedOut, match=r"within 0\.2s"):
        await get(client, timeout=0.2)


async def test_an_error_that_echoes_the_token_does_not_show_it(client, standin, world):
    standin.fail("/usage", Status.error(400, f"Bad token {world.tokens[CODEX]} here"), times=2)
    with pytest.raises(errors.Rejected, match=r"Bad token \[redacted\] here") as caught:
        await get(client)
    assert world.tokens[CODEX] not in repr(vars(caught.value))
    with pytest.raises(errors.Rejected) as caught:
        await get(client, quote_errors=False)
    assert "Bad token" not in f"{caught.value} {vars(caught.value)}"


@pytest.mark.parametrize(
    ("login", "url"),
    [("codex", "https://api.openai.com/v1/models"), ("api_key", USAGE), ("chatgpt", USAGE), (None, USAGE)],
)
async def test_a_credential_goes_only_to_its_own_host(client, standin, login, url):
    with pytest.raises(errors.LoginError, match="does not send"):
        await client.request("GET", url, Credential(login, "invented"))
    assert not standin.connections


@pytest.mark.parametrize("body", [b"[]", b"<html>", b'{"a":'])
async def test_an_answer_that_is_no_json_object_is_refused(client, standin, body):
    standin.fail("/usage", Status(200, body))
    with pytest.raises(errors.BadAnswer, match="not a JSON object"):
        await (await get(client)).json()


async def test_a_large_body_arrives_as_the_same_json(client, standin):
    value = {"text": '語"😀\n' * 200_000, "list": [{}, [], None, 1.5, True], "raw": b"QUJD" * 200_000}
    standin.fail("/usage", Status(200, gzip.compress(b'{"ok": 1}'), GZIP))
    answer = await client.request(
        "POST", USAGE, await client.credentials.of(Identity.own(), "codex"), json=value
    )
    assert standin.requests[0].body == value | {"raw": "QUJD" * 200_000}
    assert await answer.json() == {"ok": 1}


async def test_events_come_as_they_are_sent_and_a_cut_stream_looks_cut(client, standin):
    gate = Gate()
    standin.reply(Reply("so far", gate, Cut()))
    async with client.stream(
        "POST", RESPONSES, await client.credentials.of(Identity.own(), "codex"), json=ASK
    ) as stream:
        events = stream.events()
        assert json.loads(await anext(events))["type"] == "response.created"
        gate.release()
        with pytest.raises(errors.Interrupted):
            _ = [event async for event in events]


async def test_cancelling_closes_the_connection(client, standin):
    gate = Gate()
    standin.fail("/usage", gate)
    call = asyncio.create_task(get(client))
    await eventually(lambda: gate.reached)
    call.cancel()
    await eventually(lambda: not standin.open_connections)
    assert call.cancelled()
