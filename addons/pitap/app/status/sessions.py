"""The tier, and the sessions that are running."""

import asyncio
import time
from pathlib import Path

from msgspec.structs import asdict
from rich.text import Text

from pitap.app.action import Call, Section
from pitap.app.actions import tier
from pitap.app.session import Session
from pitap.app.tiers.names import tier_name
from pitap.app.tiers.tiering import Tiering
from pitap.util.repositories import repository_of
from pitap.util.session_names import short_id
from pitap.util.text import format_duration

_TITLE_WIDTH = 32


async def section(call: Call) -> Section:
    choice = call.hub.service(Tiering).choice(call.session, call.folder)
    data = {"tier": choice.tier, "tier_source": choice.source, "tier_until": choice.until}
    result = Section({**data, "sessions": []}, [("Tier", tier.describe(choice))], 10)
    for session in tier.recent_sessions(call):
        particulars = {
            "name": session.name,
            "project": session.project,
            "attached": session.attached,
            "ended": session.has_ended,
        }
        result.data["sessions"].append(asdict(tier.session_state(call, session)) | particulars)
        if not session.has_ended:
            result.rows.append(("Session", await _line(call, session)))
    return result


async def _line(call: Call, session: Session) -> Text:
    parts = [Text(short_id(session.id))]
    if session.title:
        title = Text(session.title)
        title.truncate(_TITLE_WIDTH, overflow="ellipsis")
        parts.append(title)
    if session.project:
        repository = await asyncio.to_thread(repository_of, str(session.project))
        parts.append(Text(Path(repository).name))
    if session.model:
        parts.append(Text(session.model))
    decision = call.hub.service(Tiering).for_session(session)
    if decision.requested != "off" and not decision.inactive:
        parts.append(Text(tier_name(decision.requested)))
    if session.in_flight:
        parts.append(Text("in a turn"))
    else:
        parts.append(Text(f"idle {format_duration(time.time() - session.last_seen)}"))
    line = Text(" · ").join(parts)
    if decision.inactive:
        line.append(f" ({tier_name(decision.requested)} is inactive: {decision.inactive})", "yellow")
    return line
