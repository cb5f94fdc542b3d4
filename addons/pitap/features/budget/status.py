"""The user's limits that are reached or lifted."""

from pitap.app.action import Call, Section


async def section(call: Call) -> Section:
    lines = await call.hub.hooks.held_back(call.settings)
    return Section({"budget": lines}, [("Budget", "\n".join(lines))] if lines else [], order=45)
