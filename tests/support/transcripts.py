"""Builds a session's transcript in the test's own process."""

import json

from pitap.features.context.intake import Intake
from pitap.features.context.transcript import Transcript
from pitap.wire.payload import Payload
from pitap.wire.turn import Exchange, Origin, Turn

# Dollars for a million tokens: cached, written to the cache, and neither.
RATES = (0.2, 2.5, 2.0)


def said(role, text):
    return {"role": role, "content": text}


def tools(*names, description=""):
    declared = [{"type": "function", "name": name, "description": description} for name in names]
    return {"type": "additional_tools", "role": "developer", "tools": declared}


def call(call_id, name, **arguments):
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(arguments)}


def result(call_id, output):
    return {"type": "function_call_output", "call_id": call_id, "output": output}


class Session:
    def __init__(self):
        self.transcript = Transcript("session")
        self.intake = Intake(self.transcript)

    def turn(self, items, answer=(), *, tokens=5000, cached=0, output=None, reasoning=None, **fields):
        """Take a whole turn. Turn N is answered by response `rN`."""
        number = len(self.transcript.requests) + 1
        turn = Turn(0, number, session="session", client="pi", outcome="completed")
        turn.input_tokens = tokens
        turn.cached_tokens = cached
        turn.output_tokens = output
        turn.reasoning_tokens = reasoning
        payload = Payload(json.dumps({"prompt_cache_key": "key", "input": items} | fields).encode())
        exchange = Exchange(turn, Origin("chatgpt.com", "codex", "pi", "sse"), response_id=f"r{number}")
        request = self.intake.begin(exchange, payload)
        self.intake.end(request, exchange, answer, None)
        request.rates = RATES
        request.output_rate = 10
        return request
