"""The user's limits that are reached or lifted."""

from pitap.app.action import Call, Section


async def section(call: Call) -> Section:
    lines = await call.hub.hooks.held_back(call.settings)
    result = Section({"budget": lines}, order=45)
    if lines:
        result.rows.append(("Budget", "\n".join(lines)))
    return result
