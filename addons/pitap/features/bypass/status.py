"""Names the sessions that went round pitap lately."""

from rich.text import Text

from pitap.app.action import Call, Section
from pitap.features.bypass.session_files import REMEDY, describe, missed_sessions


async def section(call: Call) -> Section:
    missed = await missed_sessions(call.hub, call.identity.profile)
    result = Section({"missed_sessions": missed}, order=80)
    if missed:
        result.rows.append(("Bypass", Text(f"{describe(missed)} {REMEDY}", "yellow")))
    return result
