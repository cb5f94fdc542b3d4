"""Whether pi loads an extension that pitap replaces."""

import asyncio
from pathlib import Path

from pitap.app.hub import Hub
from pitap.cli.doctor.findings import Checks, Finding
from pitap.features.migration.extensions import still_loaded
from pitap.store.paths import pi_agent_dir


def local(hub: Hub) -> Checks:
    return {"extensions": asyncio.to_thread(_extensions)}


def _extensions() -> list[Finding]:
    loaded = still_loaded(pi_agent_dir(), Path.cwd())
    found = [
        Finding("fail", f"pi still loads {each.extension}, which pitap replaces", each.remedy)
        for each in loaded
    ]
    return found or [Finding("ok", "none that conflicts")]
