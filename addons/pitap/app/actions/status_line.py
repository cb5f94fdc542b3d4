"""`pitap status --line`."""

from pitap.app.action import Call, Reply, action
from pitap.app.tiers.names import tier_name
from pitap.app.tiers.tiering import Tiering
from pitap.util.text import one_line


@action
async def show(call: Call) -> Reply[str]:
    """The tier that applies in the caller's folder, and what the features add, as one plain line."""
    parts = []
    tier = call.hub.service(Tiering).choice(None, call.folder).tier
    if tier != "off":
        parts.append(tier_name(tier))
    for source in call.hub.hooks.status_line:
        parts += await source(call)
    line = one_line(" · ".join(parts)) or "pitap on"
    return Reply(line, lambda: line)
