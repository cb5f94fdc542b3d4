"""Runs a test, or a command under `pitap run`, in a network namespace that has only loopback.

A client that is not ours may ignore the proxy variables for some of its calls; in there they reach nothing.
The stand-in and the daemon have to be in the namespace too, so the whole world is built inside it.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.standin import StandIn

from .world import REPOSITORY, World

_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
ENTER = [*_UNSHARE, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
INSIDE = "PYTEST_IN_NAMESPACE"


def require_own_network():
    """Guard what changes a firewall or a mount, so that it never touches the machine's own."""
    in_namespace = Path("/proc/self/uid_map").read_text().split()[2] == "1"
    links = json.loads(subprocess.run(["ip", "-json", "link", "show", "up"], capture_output=True).stdout)
    names = [link["ifname"] for link in links if link]
    assert in_namespace and names == ["lo"], "this needs a namespace of its own, with only loopback"


def isolated(test):
    """Decorate a test, so that a second pytest runs it in the namespace, fixtures and all."""
    if INSIDE in os.environ:
        return test

    @functools.wraps(test)
    def from_outside(**_fixtures):
        _skip_without_namespaces()
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        with tempfile.TemporaryDirectory() as folder:
            options = ["-q", "-p", "no:cacheprovider", "--basetemp", folder]
            command = [*ENTER, sys.executable, "-m", "pytest", *options, name]
            environ = os.environ | {INSIDE: "1"}
            result = subprocess.run(command, cwd=REPOSITORY, env=environ, capture_output=True, text=True)
        if result.returncode:
            pytest.fail(result.stdout + result.stderr, pytrace=False)

    return from_outside


def _skip_without_namespaces():
    if sys.platform != "linux" or subprocess.run([*ENTER, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a network namespace")


def run_isolated(login, *command, turns):
    """With Fast on: the command's `output`, the turns that arrived `upstream`, and the `ledger`."""
    return run_module_isolated(__name__, login, turns, *command)


def run_module_isolated(module, *arguments):
    """Run a module of the tests in the namespace, and return the JSON that it prints."""
    _skip_without_namespaces()
    inner = [*ENTER, sys.executable, "-m", module, *map(str, arguments)]
    result = subprocess.run(inner, cwd=REPOSITORY, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def _inside(login, turns, *command):
    with StandIn() as standin, tempfile.TemporaryDirectory() as folder, World(Path(folder), standin) as world:
        world.codex_login(login)
        world.pitap("tier", "fast")
        key = {"OPENAI_API_KEY": world.tokens[login] if login == "api_key" else None}
        output = world.pitap("run", "--", *command, env=key).stdout
        upstream = [
            {"body": turn.body, "status": turn.status, "headers": dict(turn.headers)}
            for turn in standin.turns
        ]
        ledger = world.turns(max(int(turns), len(upstream)))
        return {"output": output, "upstream": upstream, "ledger": ledger}


if __name__ == "__main__":
    print(json.dumps(_inside(*sys.argv[1:])))
