"""The tools: parsing a search, what an endpoint adds, and how long large images hold up the proxy."""

import contextlib
import io
import json
import random
import ssl
import subprocess
import sys
import time

import httpx
from PIL import Image

from bench.harness import Figure, timed
from pitap.features.search.tool import digest
from tests.standin import CODEX, logins
from tests.standin.endpoints.images import Images
from tests.standin.endpoints.search import SEPARATOR, cite
from tests.support.world import PITAP

# A tunnel through the proxy to an echo of its own, in a process apart: in this one the stand-in holds
# the interpreter while it reads a 63 MB request, which would count as the proxy's delay.
PROBE = """
import base64, select, socket, sys, time, urllib.parse
proxy = urllib.parse.urlsplit(sys.argv[1])
server = socket.create_server(("127.0.0.1", 0))
near = socket.create_connection((proxy.hostname, proxy.port))
login = base64.b64encode(urllib.parse.unquote(f"{proxy.username}:{proxy.password}").encode()).decode()
target = f"127.0.0.1:{server.getsockname()[1]}"
near.sendall(f"CONNECT {target} HTTP/1.1\\r\\nProxy-Authorization: Basic {login}\\r\\n\\r\\n".encode())
assert b" 200" in near.recv(999)
near.sendall(b"\\0")
far = server.accept()[0]
far.recv(1)
print(flush=True)
longest = 0
while not select.select([sys.stdin], [], [], 0.001)[0]:
    start = time.perf_counter()
    far.sendall(b"x")
    assert near.recv(1)
    longest = max(longest, time.perf_counter() - start)
print(longest * 1000)
"""


def search_output(size):
    """Sources, pages with links, and lookups, in the service's layout."""
    words, blocks, total = random.Random(1), [], 0
    while total < size:
        n = len(blocks)
        prose = [" ".join(words.choices(["otter", "river", "été", "survey", "語"], k=12)) for _ in range(60)]
        lines = "\n".join(f"L{at}: {line} {cite(f'{at}†link')}" for at, line in enumerate(prose))
        blocks += [
            f"Source (https://example.org/{n})\n{cite(f'turn0search{n}')} Crawled: today; {prose[0] * 9}\n",
            f"Page (https://example.org/{n})\n{cite(f'turn0view{n}')} Total lines: 60\n{lines}\n",
            f"{cite(f'turn0time{n}')} The time in UTC+09:00 is Jan 3, 2027, 1:30:00 AM",
        ]
        total += sum(len(block.encode()) for block in blocks[-3:])
    return SEPARATOR.join(blocks)


def noise(size):
    """A PNG that does not compress."""
    buffer = io.BytesIO()
    pixels = random.Random(size[0]).randbytes(size[0] * size[1] * 3)
    Image.frombytes("RGB", size, pixels).save(buffer, "png", compress_level=0)
    return buffer.getvalue()


def longest_stall(world, work):
    command = [sys.executable, "-c", PROBE, world.wiring()["HTTPS_PROXY"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as probe:
        assert probe.stdout.readline()
        work()
        return float(probe.communicate()[0])


def parsing(bench):
    def parse(size):
        output = search_output(size)
        assert not digest(output, [], {}, "indexed", []).is_error
        return bench.time(lambda: digest(output, [], {}, "indexed", []))

    small, large = parse(250_000), parse(1_000_000)
    yield Figure("Parse a 250 KB search reply", small, "ms", at_most=20)
    yield Figure("Four times the search reply takes", large / small, "x", at_most=5)


def run(bench):
    yield from parsing(bench)
    with bench.world(recording=False) as world, contextlib.ExitStack() as stack:
        world.env["NO_PROXY"] = "127.0.0.1"
        wiring = world.start()
        daemon = json.loads((world.pitap_home / "daemon.json").read_text())

        def client(base, token, proxy=None, ca=None, **headers):
            trust = ssl.create_default_context(cafile=ca)
            headers = {"Authorization": f"Bearer {token}", **headers}
            options = {"proxy": proxy, "verify": trust, "trust_env": False, "timeout": 120}
            return stack.enter_context(httpx.Client(base_url=base, headers=headers, **options))

        control = client(f"http://127.0.0.1:{daemon['control_port']}", daemon["token"])
        proxied = client(
            "https://pitap.invalid", daemon["token"], wiring["HTTPS_PROXY"], wiring["NODE_EXTRA_CA_CERTS"]
        )
        account = {"chatgpt-account-id": logins.ACCOUNT}
        direct = client(
            "https://chatgpt.com", world.tokens[CODEX], world.standin.url, world.standin.ca_file, **account
        )

        def call(through, name, **arguments):
            answer = through.post(f"/tools/{name}", params={"folder": str(world.project)}, json=arguments)
            assert answer.json()["is_error"] is False

        body = {"id": "bench", "model": "gpt-5.6-luna", "commands": {"search_query": [{"q": "otters"}]}}
        times = bench.interleave(
            {
                "direct": timed(
                    lambda: direct.post("/backend-api/codex/alpha/search", json=body).json()["output"]
                ),
                "control": timed(lambda: call(control, "openai_websearch", query="otters")),
                "proxy": timed(lambda: call(proxied, "openai_websearch", query="otters")),
            },
            bench.scale(101, 21),
        )
        yield Figure("A tool endpoint adds", times["control"] - times["direct"], "ms", at_most=10)
        yield Figure(
            "A tool endpoint at pitap.invalid adds", times["proxy"] - times["direct"], "ms", at_most=10
        )

        for name in "abc":
            (world.project / f"{name}.png").write_bytes(noise((2560, 2048)))
        edit = {"prompt": "x", "images": ["a.png", "b.png", "c.png"]}
        idle = longest_stall(world, lambda: time.sleep(1))
        stall = longest_stall(world, lambda: call(control, "openai_image", **edit))
        yield Figure("Longest stall during a 47 MB edit", stall, "ms", at_most=20, others={"idle": idle})
        world.standin.state(Images).file = noise((3840, 2160))
        stall = longest_stall(world, lambda: call(control, "openai_image", prompt="x", output_format="webp"))
        yield Figure(
            "Longest stall while a 4K image is converted", stall, "ms", at_most=20, others={"idle": idle}
        )

        with_daemon = bench.time(lambda: world.run(PITAP, "search", "otters"), 5)
        world.pitap("stop")
        alone = bench.time(lambda: world.run(PITAP, "search", "otters"), 3)
        yield Figure("pitap search", with_daemon, "ms", others={"no daemon": alone})
