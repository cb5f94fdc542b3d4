"""Run the stand-in as a process. It prints the environment that leads to it as one line of JSON."""

import argparse
import contextlib
import json
import sys

from . import StandIn

parser = argparse.ArgumentParser(prog="python -m tests.standin", description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--rtt", type=float, default=0, help="round-trip time in milliseconds")
parser.add_argument("--uplink", type=float, help="the client's upload rate in bytes a second")
options = parser.parse_args()

with StandIn(port=options.port, rtt=options.rtt / 1000, uplink=options.uplink, recording=False) as standin:
    print(json.dumps({"HTTPS_PROXY": standin.url, "SSL_CERT_FILE": str(standin.ca_file)}), flush=True)
    # Ending with its input means that it cannot outlive whoever started it.
    with contextlib.suppress(KeyboardInterrupt):
        sys.stdin.read()
