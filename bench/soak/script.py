"""The stand-in's part. A turn's prompt names its number and its fate, so both ends know what is right."""

import collections
import json

from bench.load.service import serve_until_input_ends
from bench.load.upstream import digest
from tests.standin import Close, Cut, Reply, Reset, Silence, StandIn, Status, Usage

WORDS = 100
COOKIE = "planted-cookie-5f1c9b7e2d40"
# Each fate, and the outcome that the ledger must show for it.
OUTCOMES = {
    "complete": "completed",
    "incomplete": "incomplete",
    "fail": "failed",
    "refuse": "failed",
    "cut": "cut",
    "reset": "cut",
    "close": "cut",
    "abandon": "cancelled",
}
TALLY = "tally"
_arrivals = collections.Counter()


def answer_to(body):
    """Text that changes if anything in the request does."""
    return f"{digest(sorted(body.items()))} " + "言葉🎉 " * WORDS + "end."


def respond(turn):
    if turn.prompt == TALLY:
        return json.dumps({"turns": len(_arrivals), "requests": _arrivals.total()})
    number, fate, _ = turn.prompt.split(" ", 2)
    _arrivals[number] += 1
    if fate == "refuse":
        return Status.error(401, f"Incorrect key provided: {turn.token}", code="invalid_api_key")
    turn.body.pop("type", None)
    ending = {"cut": [Cut()], "reset": [Reset()], "close": [Close(1011)], "abandon": [Silence()]}
    return Reply(
        answer_to(turn.body),
        *ending.get(fate, ()),
        end={"incomplete": "incomplete", "fail": "failed"}.get(fate, "completed"),
        usage=Usage(input=int(number)),
        headers={"set-cookie": f"session={COOKIE}"},
        encoding="gzip" if int(number) % 10 == 0 else None,
    )


if __name__ == "__main__":
    with StandIn(recording=False) as standin:
        standin.responder = respond
        serve_until_input_ends(standin.port, lambda: None)
