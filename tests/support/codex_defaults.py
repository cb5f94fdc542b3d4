"""Has the real Codex CLI place a call and make an image, and prints the models and catalog that it asked for.

Run it only through `run_module_isolated`: Codex CLI may ignore the proxy variables for some of its calls.
"""

import json
import tempfile
from pathlib import Path

from tests.standin import Reply, StandIn, tool_call

from .waiting import wait_until
from .world import World

# No media flows, so the offer needs only its shape. The request is recorded whatever the answer is.
OFFER = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=audio 9 UDP/TLS/RTP/SAVPF 111\r\n"


class AppServer:
    """`codex app-server`, which speaks JSON-RPC in lines."""

    def __init__(self, world):
        self._process = world.spawn("codex", "app-server")
        self.ask(
            "initialize", clientInfo={"name": "test", "version": "1"}, capabilities={"experimentalApi": True}
        )

    def ask(self, method, **params):
        print(
            json.dumps({"id": method, "method": method, "params": params}),
            file=self._process.stdin,
            flush=True,
        )
        for line in self._process.stdout:
            message = json.loads(line)
            if message.get("id") == method:
                assert "result" in message, message
                return message["result"]
        raise AssertionError(f"Codex CLI ended before it answered {method}:\n{self._process.stderr.read()}")


def models_asked_for(world, standin):
    world.codex_login()
    codex = AppServer(world)
    # This model calls its tools directly, and not from a script.
    thread = codex.ask("thread/start", model="gpt-5.5")["thread"]["id"]

    standin.reply(Reply(tool_call("imagegen", {"prompt": "An otter"}, namespace="image_gen")), "Drawn.")
    codex.ask("turn/start", threadId=thread, input=[{"type": "text", "text": "Draw an otter"}])
    image = first_body(standin, "/images/generations")

    transport = {"type": "webrtc", "sdp": OFFER}
    codex.ask(
        "thread/realtime/start", threadId=thread, outputModality="audio", version="v3", transport=transport
    )
    call = first_body(standin, "/realtime/calls")
    catalog = next(request for request in standin.requests if request.path.endswith("/codex/models"))
    return {
        "image": image["model"],
        "voice": call["session"]["model"],
        "catalog": catalog.query["client_version"],
    }


def first_body(standin, path):
    def arrived():
        return [request.body for request in standin.requests if request.path.endswith(path) and request.body]

    return wait_until(arrived, lambda: f"{path} among {[request.path for request in standin.requests]}")[0]


if __name__ == "__main__":
    with StandIn() as standin, tempfile.TemporaryDirectory() as folder, World(Path(folder), standin) as world:
        print(json.dumps(models_asked_for(world, standin)))
