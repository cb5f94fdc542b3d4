"""One client of the soak: a session that takes turn after turn, and checks each answer."""

import functools
import random

from websockets.exceptions import ConnectionClosed

from bench.load.contexts import coding_context
from tests.standin import API_KEY, CODEX, SIGNIN

from .script import COOKIE, OUTCOMES, answer_to

PLANTED_PROMPT = "planted-prompt-8a3e61d0c7f2"
ROUTES = [(CODEX, "websocket"), (CODEX, "sse"), (CODEX, "websocket"), (API_KEY, "sse"), (SIGNIN, "sse")]
FAULT_SHARE = 0.05
# pitap's way of asking for a new socket; pi obeys without a word.
RECONNECT = "websocket_connection_limit_reached"

_context = functools.cache(coding_context)


class Worker:
    def __init__(self, world, index):
        login, self._transport = ROUTES[index % len(ROUTES)]
        self._client = world.client(login, headers={"cookie": f"session={COOKIE}"})
        self._chance = random.Random(index)
        # The first keeps one socket for as long as the daemon runs.
        self._fault_share = FAULT_SHARE if index else 0
        self._socket = None
        self.session = self._client.session
        self.expected = []  # Each turn's outcome and input tokens, as the ledger must have them.
        self.events = self.altered = 0

    def take_turn(self, number):
        fate = "complete"
        if self._chance.random() < self._fault_share:
            fate = self._chance.choice([fate for fate in OUTCOMES if fate != "complete"])
        body = self._client.body(f"{number} {fate} {PLANTED_PROMPT} \ud83d")
        size = 400_000 if self._chance.random() < 0.02 else 10_000
        body["input"] = _context(size, number % 7) + body["input"]

        if fate == "abandon":
            self._abandon(body)
        else:
            answer = self._client.sse(body) if self._transport == "sse" else self._over_socket(body)
            self.events += len(answer.events)
            self.altered += not _is_right(answer, fate, answer_to(body | {"service_tier": "priority"}))
        self.expected.append((OUTCOMES[fate], number if fate in ("complete", "incomplete", "fail") else None))

    def drop_socket(self):
        """Forget a socket that has ended with its daemon, as pi does."""
        if self._socket:
            self._hang_up()

    def _send(self, body):
        """Send on the socket, opening one as pi would. Returns the events read so far."""
        while True:
            self._socket = self._socket or self._client.websocket()
            self._socket.send(body)
            try:
                first = self._socket.receive()
            except ConnectionClosed:
                return []
            if first.get("error", {}).get("code") != RECONNECT:
                return [first]
            self._hang_up()

    def _hang_up(self):
        self._socket.close()
        self._socket = None

    def _over_socket(self, body):
        begun = self._send(body)
        answer = self._socket.answer(begun)
        if not answer.completed:
            self._hang_up()
        return answer

    def _abandon(self, body):
        if self._transport == "websocket":
            [event] = self._send(body)
            while event["type"] != "response.output_item.done":
                event = self._socket.receive()
            self._hang_up()
        else:
            with self._client.stream(body) as response:
                next(response.iter_raw())


def _is_right(answer, fate, text):
    if fate == "refuse":
        return 401 in (answer.status, answer.events and answer.events[0].get("status"))
    if answer.completed != (fate == "complete"):
        return False
    # A reset can overtake data.
    return text.startswith(answer.text) if fate == "reset" else answer.text == text
