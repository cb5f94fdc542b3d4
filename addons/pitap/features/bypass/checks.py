"""Whether turns went round pitap lately."""

from pitap.app.hub import Hub
from pitap.cli.doctor.findings import Checks, Finding
from pitap.features.bypass.session_files import REMEDY, describe, missed_sessions
from pitap.store.paths import pi_agent_dir


def local(hub: Hub) -> Checks:
    return {"bypasses": _bypasses(hub)}


async def _bypasses(hub: Hub) -> list[Finding]:
    missed = await missed_sessions(hub, pi_agent_dir())
    if missed:
        return [Finding("note", describe(missed), REMEDY)]
    return [Finding("ok", "none in pi's sessions of the last hour")]
