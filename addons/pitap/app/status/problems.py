"""What went wrong since the daemon started, and what is wrong with the settings."""

import time

from rich.text import Text

from pitap.app.action import Call, Section
from pitap.util.text import format_duration


async def section(call: Call) -> Section:
    problems = call.hub.settings.layered(call.folder).problems
    faults = dict(call.hub.faults.by_kind)
    result = Section({"faults": faults, "settings_problems": problems}, order=90)
    result.rows += [("Settings", Text(problem, "yellow")) for problem in problems]
    for kind, fault in faults.items():
        when = f"{fault.count}×, last {format_duration(time.time() - fault.at)} ago"
        result.rows.append(("Problem", Text(f"{kind} ({when}): {fault.message}", "yellow")))
    return result
