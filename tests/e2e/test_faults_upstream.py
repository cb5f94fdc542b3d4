"""A failing network or service: the client sees the failure as it is, and the ledger names it."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.standin import API_KEY, CODEX, BadCertificate, Close, Cut, Gate, Pause, Reply, Reset, Status
from tests.standin.replies import GREETING
from tests.support import wait_until

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("relayed")]

both_transports = pytest.mark.parametrize("transport", ["sse", "websocket"])
pi_routes = pytest.mark.parametrize(
    ("login", "transport"), [(CODEX, "auto"), (CODEX, "sse"), (API_KEY, "sse")]
)


def columns(turns, *names):
    return [tuple(turn[name] for name in names) for turn in turns]


def test_an_upstream_that_cannot_be_reached_or_trusted(world, standin):
    world.quiet()
    client = world.client()
    causes = [
        (Status(503), "unreachable", "503"),
        (Reset(), "unreachable", "connection error"),
        (Cut(), "unreachable", "connection error"),
        (BadCertificate("untrusted"), "certificate", "certificate"),
        (BadCertificate("wrong-host"), "certificate", "certificate"),
        (BadCertificate("expired"), "certificate", "expired"),
    ]
    for fault, _, words in causes:
        standin.heal()
        standin.fail_connect(fault, times=None)
        answer = client.sse()
        assert answer.status == 502
        assert words in answer.content.decode()
        with pytest.raises(InvalidStatus, match="502"):
            client.websocket()
    assert standin.requests == [], "a login was sent to a server that was not verified"

    standin.heal()
    assert client.sse().completed
    failures = [("failed", error) for _, error, _ in causes for _ in range(2)]
    assert columns(world.turns(13), "outcome", "error") == [*failures, ("completed", None)]


@both_transports
def test_a_stream_that_breaks_looks_broken_and_is_not_replayed(world, standin, transport):
    client = world.client()
    breaks = [Reset(), Cut(), Reply("So far", Reset()), Reply("So far", Cut())]
    for reply in breaks:
        standin.reply(reply)
        answer = client.turn(transport)
        assert answer.error or answer.status == 502
        if transport == "websocket":
            assert answer.error.rcvd is None or answer.error.rcvd.code not in (1000, 1001)
    assert answer.text == "So far"
    assert len(standin.turns) == len(breaks)
    turns = world.turns(len(breaks))
    assert columns(turns, "outcome", "closed_by", "cost_is_estimate") == [("cut", "server", True)] * 4


@both_transports
def test_a_polite_end_before_the_final_event_is_still_a_cut(world, standin, transport):
    standin.reply(Reply("So far", Close(1000)))
    assert world.client().turn(transport).text == "So far"
    assert columns(world.turns(), "outcome", "closed_by") == [("cut", "server")]


@pytest.mark.parametrize("encoding", [None, "gzip"])
def test_sse_cut_at_any_byte(world, standin, encoding):
    client = world.client()

    def relayed(cut_at):
        standin.reply(Reply("日本語 🎉", cut_at=cut_at, encoding=encoding))
        received = bytearray()
        with client.stream() as response, pytest.raises(httpx.TransportError):
            for piece in response.iter_raw():
                received += piece
        return received

    standin.reply(Reply("日本語 🎉", encoding=encoding))
    assert client.sse().completed
    # A compressed stream varies a little in length, and is readable a little before its end.
    last = len(standin.turns[0].sent) - (40 if encoding else 1)
    positions = [*range(4), *range(4, last, last // 60), last]
    for position in positions:
        assert relayed(position) == standin.turns[-1].sent
        assert len(standin.turns[-1].sent) == position
    assert [turn["outcome"] for turn in world.turns(1 + len(positions))] == ["completed"] + ["cut"] * len(
        positions
    )


def test_a_websocket_cut_at_any_byte(world, standin):
    client = world.client()
    positions = range(0, 2400, 41)
    for position in positions:
        standin.reply(Reply("日本語 🎉", cut_at=position))
        answer = client.turn("websocket")
        assert answer.events == standin.turns[-1].events
        assert answer.error.rcvd is None or answer.error.rcvd.code == 1011
    turns = world.turns(len(positions))
    assert columns(turns, "outcome", "close_code") == [("cut", 1006)] * len(positions)
    assert [turn["events"] for turn in turns] == [len(turn.events) for turn in standin.turns]


def test_a_stream_in_awkward_pieces_arrives_whole(world, standin):
    """Pieces that end inside TLS records, chunks, frames and characters, on connections that are reused."""
    client = world.client()
    socket = client.websocket(compression=None)
    for segment, word in [(37, "語🎉"), (1400, "語" * 3000), (16_411, "語" * 30_000), (None, "語" * 30_000)]:
        standin.segment = segment
        standin.reply(*[Reply(f"{word} and {word}", pace=0.001)] * 2)
        assert client.sse().content == standin.turns[-1].sent
        assert socket.turn().events == standin.turns[-1].events
    rows = columns(world.turns(8), "outcome", "events")
    assert rows == [("completed", len(turn.events)) for turn in standin.turns]


def test_a_cut_after_the_final_event_spoils_nothing(world, standin):
    client = world.client()
    assert client.sse().completed
    standin.reply(Reply(GREETING, cut_at=len(standin.turns[0].sent)))
    assert client.sse().completed
    assert columns(world.turns(2), "outcome", "output_tokens") == [("completed", 20)] * 2


def test_silence_and_then_a_drop_is_described(world, standin):
    standin.reply(Reply("So far", Pause(0.5), Close(1011)))
    assert world.client().turn("websocket").error.rcvd.code == 1011
    [turn] = world.turns()
    assert columns([turn], "outcome", "closed_by", "close_code", "last_event") == [
        ("cut", "server", 1011, "response.output_item.done")
    ]
    assert turn["silence_ms"] is not None
    assert turn["silence_ms"] <= turn["duration_ms"]
    assert len(standin.turns) == 1


@both_transports
def test_a_silent_turn_holds_up_no_other(world, standin, transport):
    standin.reply(Reply("Late", before=(early := Gate())), Reply("So", middle := Gate(), " late"))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(world.client().turn, transport)
        early.wait()
        second = pool.submit(world.client().turn, transport)
        middle.wait()
        assert world.client().turn(transport).completed
        early.release()
        middle.release()
        assert (first.result().text, second.result().text) == ("Late", "So late")
    assert [turn["outcome"] for turn in world.turns(3)] == ["completed"] * 3


@pytest.mark.parametrize("reset", [False, True])
def test_an_idle_connection_that_the_server_closed_is_replaced(world, standin, reset):
    client = world.client(API_KEY)
    for number in range(1, 4):
        assert client.sse().completed
        assert len(standin.turns) == number
        used = standin.turns[-1].connection
        standin.close_connections(reset=reset)
        wait_until(lambda used=used: used.closed)
        world.turns(number)
    assert [turn["outcome"] for turn in world.turns(3)] == ["completed"] * 3


@pi_routes
def test_pi_retries_each_kind_of_broken_turn(world, standin, login, transport):
    world.pi_settings(retry={"baseDelayMs": 10, "maxRetries": 6})
    standin.reply(
        Reply("So far", Cut()), Reset(), Reply("So far", Reset()), Reply("So far", Close()), "Whole."
    )
    run = world.pi("Hello", login=login, transport=transport)
    assert (run.stop_reason, run.text) == ("stop", "Whole."), run.errors
    assert [turn["outcome"] for turn in world.turns(5)] == ["cut"] * 4 + ["completed"]


@pi_routes
def test_pi_retries_while_the_network_is_down(world, standin, login, transport):
    world.pi_settings(retry={"baseDelayMs": 50, "maxRetries": 10})
    standin.fail_connect(Status(503), times=None)
    session = world.pi_session(login=login, transport=transport)
    session.command("prompt", message="Hello")
    retry = session.wait_for("auto_retry_start")
    standin.heal()
    assert "pitap" in retry["errorMessage"]
    assert session.wait_for("auto_retry_end")["success"]
    assert len(standin.turns) == 1


@pi_routes
def test_pi_does_not_retry_what_the_service_rejects(world, standin, login, transport):
    standin.reply(Status.error(400, "That makes no sense.", code="invalid_value"))
    run = world.pi("Hello", login=login, transport=transport)
    assert [("That makes no sense." in error) for error in run.errors] == [True]
    assert columns(world.turns(), "outcome", "status", "error") == [("failed", 400, "invalid_value")]
