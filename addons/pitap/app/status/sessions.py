"""The tier, and the sessions seen lately."""

import time

from rich.text import Text

from pitap.app.action import Call, Section
from pitap.app.actions import tier
from pitap.app.tiers.tiering import Tiering
from pitap.util.text import format_duration


async def section(call: Call) -> Section:
    choice = call.hub.service(Tiering).choice(call.session, call.folder)
    data = {"tier": choice.tier, "tier_source": choice.source, "tier_until": choice.until}
    result = Section({**data, "sessions": []}, [("Tier", tier.describe(choice))], 10)
    for session in tier.recent_sessions(call):
        state = tier.session_state(call, session)
        result.data["sessions"].append({**state, "project": session.project, "attached": session.attached})
        idle = f"idle {format_duration(time.time() - session.last_seen)}"
        parts = [
            session.id[-8:],
            session.project.name if session.project else None,
            session.model,
            None if state["reason"] else state["tier"],
        ]
        line = Text(" · ".join(filter(None, [*parts, "in a turn" if session.in_flight else idle])))
        if state["reason"]:
            line.append(f" ({state['tier']} is inactive: {state['reason']})", "yellow")
        result.rows.append(("Session", line))
    return result
