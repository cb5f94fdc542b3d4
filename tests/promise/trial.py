"""A row of the table, and what it works with."""

import contextlib
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.standin import API_KEY, CODEX, SIGNIN
from tests.support.isolated import require_own_network
from tests.support.pi import PiRun
from tests.support.waiting import DEADLINE

LOGINS = (CODEX, API_KEY, SIGNIN)
NO_ANSWER = "no answer in time"
CONDITIONS = {}


@dataclass
class Condition:
    play: Callable
    # The login that the tests use. The benchmark uses all three.
    login: str
    # It runs in a network namespace that has only loopback.
    isolated: bool
    # The tests have no time for it, so it runs only in the benchmark.
    long: bool
    # Whether plain pi answers the last prompt. If so, a direct run that fails shows that the row is broken.
    pi_copes: bool
    # Whether pitap must have recorded a turn. If so, a run that went round pitap does not count.
    recorded: bool
    # The benchmark's limit for the last prompt through pitap, in seconds.
    within: float | None


def condition(login, *, isolated=False, long=False, pi_copes=True, recorded=True, within=None):
    """Add a function of a `Trial` to the table."""

    def add(play):
        CONDITIONS[play.__name__] = Condition(play, login, isolated, long, pi_copes, recorded, within)
        return play

    return add


class Trial:
    """One side of one row: the real pi with one login, either `direct` or through pitap's defaults."""

    def __init__(self, world, login, direct):
        self.world = world
        self.standin = world.standin
        self.login = login
        self.direct = direct
        # Changes to pi's variables, where None removes one. They count until pi has started.
        self.env = {}
        # Ends after pi, for what the row sets up.
        self.cleanup = contextlib.ExitStack()
        # For each prompt, the answer's text or else why there is none.
        self.endings = []
        self.answered = []
        self.last_seconds = None
        self._pi = None

    @property
    def pi(self):
        """The pi session, which starts when it is first needed."""
        if not self._pi:
            self._pi = self.world.pi_session(login=self.login, direct=self.direct, env=self.env)
            self._pi.command("get_state")
        return self._pi

    def start_daemon(self, **env):
        """Start pitap before pi, from another shell. On the direct side this does nothing."""
        if not self.direct:
            self.world.pitap("start", env=env)

    def ask(self, prompt="Hello", *, meanwhile=None, patience=DEADLINE):
        """Prompt pi, call `meanwhile()`, and record how the prompt ends."""
        pi = self.pi
        since = len(pi.events)
        began = time.monotonic()
        pi.command("prompt", message=prompt)
        if meanwhile:
            meanwhile()
        deadline = time.monotonic() + patience
        while not PiRun(pi.events[since:]).of_type("agent_settled") and time.monotonic() < deadline:
            time.sleep(0.01)
        self.last_seconds = time.monotonic() - began
        self._record(PiRun(pi.events[since:], pi.stderr))

    def _record(self, run):
        if not run.of_type("agent_settled"):
            self.answered.append(False)
            self.endings.append(NO_ANSWER)
            self.pi.process.kill()
            return
        self.answered.append(run.stop_reason == "stop")
        self.endings.append(run.last.get("errorMessage") or run.text)

    @contextlib.contextmanager
    def packets_dropped(self, only_open_connections=False):
        """Really lose the packets to and from the stand-in. The row must be `isolated`."""
        require_own_network()
        ports = [self.standin.port]
        if only_open_connections:
            ports = [connection.client_port for connection in self.standin.open_connections]
        rules = "".join(f"tcp dport {port} drop; tcp sport {port} drop; " for port in ports)
        table = f"table inet outage {{ chain lost {{ type filter hook input priority 0; {rules}}}; }}"
        subprocess.run(["nft", table], check=True)
        try:
            yield
        finally:
            subprocess.run(["nft", "delete table inet outage"], check=True)

    def close(self):
        if self._pi:
            self._pi.close()
        self.cleanup.close()
