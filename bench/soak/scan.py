"""Everything that pitap keeps or shows, as bytes by where it was found."""

import base64
import json
import time

import httpx

COMMANDS = [
    "status",
    "log",
    "last -n 50 --payload",
    "config",
    "tier",
    "env",
    "stats",
    "why",
    "usage",
    "doctor",
]
WEB_PAGES = ["/", "/flows", "/flows/dump", "/events", "/options", "/state"]


def files(world):
    """All of the scratch user's files but pi's own store of logins."""
    found = (
        path for path in world.root.rglob("*") if path.is_file() and path != world.agent_dir / "auth.json"
    )
    return {str(path): path.read_bytes() for path in found}


def commands(world):
    outputs = {}
    for command in (f"{command} {form}" for command in COMMANDS for form in ("", "--json")):
        result = world.pitap(*command.split(), input=b"", check=False)
        assert result.returncode != 2, f"pitap {command}: {result.stderr}"
        outputs[f"pitap {command}"] = result.stdout + result.stderr
    return outputs


def feed(world):
    """What the control API streams to the viewer, up to its first pause."""
    daemon = json.loads((world.pitap_home / "daemon.json").read_text())
    address, headers = (
        f"http://127.0.0.1:{daemon['control_port']}/feed",
        {"Authorization": f"Bearer {daemon['token']}"},
    )
    received, deadline = bytearray(), time.monotonic() + 20
    try:
        with httpx.stream("POST", address, json={}, headers=headers, timeout=2, trust_env=False) as response:
            for piece in response.raise_for_status().iter_bytes():
                received += piece
                if time.monotonic() > deadline:
                    break
    except httpx.ReadTimeout:
        pass
    copies = [json.loads(line) for line in received.split(b"\n")[:-1] if line]
    texts = [base64.b64decode(text) for copy in copies for text in (copy["body"] or "", *copy["events"])]
    return {"/feed": b"\n".join([received, *texts])}


def web_pages(address):
    """`address` is the one that `pitap web` printed, with its token."""
    with httpx.Client(
        base_url=httpx.URL(address).copy_with(query=None), trust_env=False, timeout=60
    ) as browser:
        browser.get(address).raise_for_status()
        paths = [*WEB_PAGES]
        for flow in browser.get("/flows").json():
            parts = (
                ["messages"] if flow.get("websocket") else ["request", *["response"] * ("response" in flow)]
            )
            paths += [f"/flows/{flow['id']}/{part}/content/auto.json" for part in parts]
        return {f"mitmweb {path}": browser.get(path).raise_for_status().content for path in paths}


def holding(places, *needles):
    """The names of the places in which any of the texts occurs."""
    return [name for name, data in places.items() if any(needle.encode() in data for needle in needles)]
