"""Points to settings that can be imported, and warns of an extension that pi loads beside pitap."""

from rich.text import Text

from pitap.app.action import Call, Section
from pitap.features.migration.survey import survey


async def section(call: Call) -> Section:
    found = await survey(call, call.identity.profile)
    importable = list(dict.fromkeys(item.extension for item in found.taken))
    part = Section(order=80)
    loaded = [each.extension for each in found.still_loaded]
    part.data["extensions"] = {"importable": importable, "loaded": loaded}
    if importable:
        names = ", ".join(importable)
        part.rows.append(("Import", f"`pitap config import` can bring over your settings from {names}."))
    part.rows += [("Warning", Text(each.warning, "yellow")) for each in found.still_loaded]
    return part
