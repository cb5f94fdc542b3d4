"""The user's limits that are reached or lifted."""

import time

from pitap.app.action import Call, Section
from pitap.app.insight.budget import Budget


async def section(call: Call) -> Section:
    lines = await call.hub.service(Budget).remarks(call.settings.budget, time.time())
    return Section({"budget": lines}, [("Budget", "\n".join(lines))] if lines else [], order=45)
