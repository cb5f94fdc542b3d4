"""The bridge's end of the connection, played in the test's own process."""

import itertools
import json

import pytest

from pitap.app.hub import Hub
from pitap.pi.connection import Connection
from tests.support import eventually

CODEX_FACTS = {
    "provider": "openai-codex",
    "model": "gpt-6.2-sol",
    "baseUrl": "https://chatgpt.com/backend-api",
    "oauth": True,
}
WIRED = {"https_proxy": "http://pitap:invented@127.0.0.1:1", "NO_COLOR": "1"}


class FakeBridge:
    def __init__(self, hub):
        self.connection = Connection(hub)
        self.received = []
        # What the user does in the coming dialogs: an option's index, typed text, or None for Escape.
        self.answers = []
        # The token or key that pi has for each provider.
        self.secrets = {}
        self._ids = itertools.count(1)
        hub.spawn(self.connection.link.write_to(self._read), "test")

    async def _read(self, data):
        for message in map(json.loads, data.splitlines()):
            self.received.append(message)
            if "method" in message and "id" in message:
                answer = self._answer(message)
                result = message["args"][2][answer] if isinstance(answer, int) else answer
                self._send(id=message["id"], result=result)

    def _answer(self, message):
        if message["method"] != "call":
            return []
        if message["args"][0] == "ctx.modelRegistry.getApiKeyForProvider":
            return self.secrets.get(message["args"][1])
        return self.answers.pop(0)

    def _send(self, **message):
        self.connection.receive(json.dumps(message).encode())

    def tell(self, method, *args):
        self._send(method=method, args=args)

    async def ask(self, method, *args):
        """The whole answer: it has `result` or `error`."""
        number = next(self._ids)
        self._send(id=number, method=method, args=args)

        def answer():
            return [it for it in self.received if it.get("id") == number and it.keys() & {"result", "error"}]

        return (await eventually(answer, interval=0.001))[0]

    async def command(self, line):
        """The last thing that a slash command said."""
        name, _, text = line.removeprefix("/").partition(" ")
        return (await self.ask("command", name, text)).get("error") or self.calls("ctx.ui.notify")[-1][0]

    def calls(self, path):
        return [
            it["args"][1:] for it in self.received if it.get("method") == "call" and it["args"][0] == path
        ]

    async def status_is(self, wanted):
        def status():
            return [None, *(line for _, line in self.calls("screen.status"))][-1]

        await eventually(lambda: status() == wanted, lambda: f"{wanted!r}, not {status()!r}")


@pytest.fixture
async def pi_hub(inside):
    # Without the Codex login the footer has no quota to show.
    inside.logout()
    async with Hub() as hub:
        yield hub
    assert hub.faults.by_kind == {}


@pytest.fixture
def attach(pi_hub, inside):
    async def attach(name="one", environment=WIRED, facts=CODEX_FACTS, **start):
        bridge = FakeBridge(pi_hub)
        await bridge.ask("hello", environment, [])
        assert "error" not in await bridge.ask(
            "attach", {"id": name, "cwd": str(inside.project)} | start, facts
        )
        return bridge

    return attach
