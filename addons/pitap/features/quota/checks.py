"""Whether the usage endpoint answers as expected."""

import time

from pitap.app.hub import Hub
from pitap.backend import account
from pitap.cli.doctor.findings import Checks
from pitap.cli.doctor.live import Document, probe
from pitap.features.quota import sources


def live(hub: Hub) -> Checks:
    return {"wham/usage": probe(hub, "codex", account.usage, _understood)}


def _understood(answer: Document) -> bool:
    return bool(sources.from_endpoint(answer, time.time()).buckets)
