"""Applies the model profiles: to requests, to pi's tools and to its compactions."""

from typing import Any

from pitap.app.hub import Hub
from pitap.app.native import Native, tool_verdict
from pitap.app.tools import AnyTool, Tools
from pitap.core.native.profiles import Target
from pitap.pi.attached import Attached, Bridges
from pitap.pi.compaction import Compactor
from pitap.pi.facts import Compaction
from pitap.proxy.prewarm import Prewarm
from pitap.tools.kit.context import Caller


def start(hub: Hub) -> None:
    native, bridges = hub.service(Native), hub.service(Bridges)

    def attached(pi: Attached) -> None:
        # It draws, and by now the connection has loaded what that needs.
        from pitap.pi.sources import SearchSources

        if pi.start.reason == "reload":
            native.forget(pi.id)
        pi.part(SearchSources)
        pi.part(Compactor)

    async def compact(pi: Attached, request: Compaction) -> dict[str, Any] | None:
        return await pi.part(Compactor).compact(request)

    def switch(tool: AnyTool, caller: Caller) -> bool | None:
        pi = bridges.get(caller.session.id) if caller.session else None
        if not (pi and pi.facts.provider and pi.facts.model):
            return None
        target = Target(pi.facts.provider, pi.facts.model, pi.facts.base_url or "", pi.session.login)
        verdict = tool_verdict(pi.settings, target, tool.name)
        return verdict.on if verdict else None

    hub.hooks.edit.append(native.edit)
    for event_type in ("error", "response.failed"):
        hub.signals.event(event_type).connect(native.failed)
    hub.signals.session_changed.connect(hub.service(Prewarm).follow)
    hub.service(Tools).switches.append(switch)
    bridges.attached.connect(attached)
    bridges.compactors.append(compact)
