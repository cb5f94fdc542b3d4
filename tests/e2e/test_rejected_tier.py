"""A tier that OpenAI rejects costs the client nothing: its own request goes through instead."""

import pytest

from tests.standin import API_KEY, SIGNIN, Status
from tests.support.client import MODEL

pytestmark = pytest.mark.e2e


@pytest.fixture
def rejecting(world, standin):
    world.pitap("tier", "fast")
    standin.catalog.api_fast.discard(MODEL)


def tiers_sent(standin):
    return [turn.body.get("service_tier") for turn in standin.turns]


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.usefixtures("relayed")
def test_over_http_the_request_goes_again_as_it_came(world, standin, rejecting, compress):
    client = world.client(API_KEY)
    answer = client.sse("one", compress=compress)
    assert (answer.status, answer.events) == (200, standin.turns[1].events)
    assert standin.turns[1].body == client.body("one")
    assert client.sse("two").completed

    assert tiers_sent(standin) == ["priority", None, None]
    rows = sorted(world.turns(3), key=lambda row: row["started_at"])
    assert [(row["outcome"], row["tier_sent"]) for row in rows] == [
        ("failed", "priority"),
        ("completed", None),
        ("completed", None),
    ]
    assert not rows[0]["cost_usd"]


@pytest.mark.parametrize("compression", [None, "deflate"])
def test_on_a_websocket_the_client_never_sees_the_error(world, standin, rejecting, compression):
    with world.client(API_KEY).websocket(compression=compression) as socket:
        first = socket.turn("one")
        second = socket.turn("two", previous_response_id=first.response["id"])

    assert [first.events, second.events] == [turn.events for turn in standin.turns[1:]]
    assert tiers_sent(standin) == ["priority", None, None]
    assert sorted(row["outcome"] for row in world.turns(3)) == ["completed", "completed", "failed"]


def test_any_other_error_reaches_the_client_and_nothing_is_sent_twice(world, standin):
    world.pitap("tier", "fast")
    client = world.client(API_KEY)
    error = {"type": "invalid_request_error", "code": "context_length_exceeded", "message": "Too long."}
    standin.reply(Status(400, {"error": error}), Status(400, {"error": error}))

    over_http = client.sse()
    assert (over_http.status, over_http.json()["error"]) == (400, error)
    assert [event["error"] for event in client.turn("websocket").events] == [error]
    assert tiers_sent(standin) == ["priority"] * 2


@pytest.mark.parametrize(("login", "carried"), [(API_KEY, False), (SIGNIN, True)])
def test_the_real_pi_gets_its_answer_without_a_retry(world, standin, rejecting, login, carried):
    world.settings(native={"websocket": carried})
    assert world.pi("hi", login=login).errors == []
    assert tiers_sent(standin) == ["priority", None]
    assert {turn.transport for turn in standin.turns} == {"websocket" if carried else "sse"}
