"""Reading the real pi's JSON events, and driving it in RPC mode."""

import contextlib
import json
import subprocess
import threading
import time
import uuid
from dataclasses import dataclass

from .waiting import wait_until


def _text(message):
    return "".join(part["text"] for part in message["content"] if part["type"] == "text")


@dataclass
class PiRun:
    """What pi reported for one or more prompts. pi exits 0 after a failed turn too: look at `stop_reason`."""

    events: list
    stderr: str = ""
    returncode: int | None = None

    @classmethod
    def of(cls, result):
        events = [json.loads(line) for line in result.stdout.split("\n") if line]
        return cls(events, result.stderr, result.returncode)

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def messages(self, role="assistant"):
        return [e["message"] for e in self.of_type("message_end") if e["message"]["role"] == role]

    @property
    def last(self):
        assert self.messages(), f"pi gave no answer:\n{self.events}\n{self.stderr}"
        return self.messages()[-1]

    @property
    def text(self):
        return _text(self.last)

    @property
    def stop_reason(self):
        return self.last["stopReason"]

    @property
    def errors(self):
        """The error of every failed attempt, retried ones included."""
        return [message["errorMessage"] for message in self.messages() if "errorMessage" in message]

    @property
    def tool_outputs(self):
        return [_text(message) for message in self.messages("toolResult")]

    @property
    def session_id(self):
        return self.of_type("session")[0]["id"]


class PiSession:
    def __init__(self, process):
        self.process = process
        # Everything pi has written: events, responses and extension UI requests, each with when it `arrived`.
        self.events = []
        self._stderr = []
        self._readers = [
            threading.Thread(target=self._read, daemon=True),
            threading.Thread(target=self._stderr.extend, args=[process.stderr], daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def _read(self):
        for line in self.process.stdout:
            arrived = time.perf_counter()
            self.events.append(json.loads(line) | {"arrived": arrived})

    @property
    def stderr(self):
        return "".join(self._stderr)

    @property
    def session_id(self):
        return self.command("get_state")["sessionId"]

    def send(self, kind, **fields):
        self.process.stdin.write(json.dumps({"type": kind} | fields) + "\n")
        self.process.stdin.flush()

    def wait_for(self, kind, *, since=0, where=lambda event: True, **fields):
        """The first record from index `since` on with this type and these members."""
        wanted = {"type": kind} | fields

        def find():
            running = self._readers[0].is_alive()
            matches = (e for e in self.events[since:] if all(e.get(k) == v for k, v in wanted.items()))
            found = next(filter(where, matches), None)
            assert found or running, f"pi ended before {wanted}:\n{self.stderr}"
            return found

        return wait_until(
            find, lambda: f"{wanted} in {self.events[since:][-20:]}\n{self.stderr}", interval=0.005
        )

    def command(self, kind, **fields):
        """Send an RPC command, and return the data of its successful response."""
        identity, since = str(uuid.uuid4()), len(self.events)
        self.send(kind, id=identity, **fields)
        response = self.wait_for("response", since=since, id=identity)
        assert response["success"], response
        return response.get("data")

    def prompt(self, text, **fields):
        """Send a prompt or a slash command, and wait until pi has nothing left to do."""
        since = len(self.events)
        if self.command("prompt", message=text, **fields)["disposition"] != "handled":
            self.wait_for("agent_settled", since=since)
        return PiRun(self.events[since:], self.stderr)

    def close(self):
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        for reader in self._readers:
            reader.join(2)
