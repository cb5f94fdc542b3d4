"""Both sides of running one of our helper modules as a process."""

import contextlib
import json
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass

import psutil

from tests.standin.certificates import AUTHORITY
from tests.support.world import REPOSITORY


@dataclass
class Route:
    """A proxy to send through, and the authority behind the certificates that come from it."""

    url: str
    ca_file: str
    process: psutil.Process


def serve_until_input_ends(port, serve):
    """Ending with standard input means that a helper cannot outlive the benchmark."""
    with tempfile.NamedTemporaryFile(suffix=".pem", buffering=0) as ca:
        ca.write(AUTHORITY.pem)
        threading.Thread(target=serve, daemon=True).start()
        print(json.dumps({"url": f"http://127.0.0.1:{port}", "ca_file": ca.name}), flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            sys.stdin.read()


@contextlib.contextmanager
def started(module, *arguments):
    command = [sys.executable, "-m", f"bench.{module}", *arguments]
    with subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Route(**json.loads(process.stdout.readline()), process=psutil.Process(process.pid))
