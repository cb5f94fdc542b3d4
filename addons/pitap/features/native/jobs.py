"""Applies the model profiles: to requests, to pi's tools and to its compactions."""

from typing import Any

from pitap.app.hub import Hub
from pitap.app.tools.context import Caller
from pitap.app.tools.runner import AnyTool
from pitap.features.native.compaction import Compactor
from pitap.features.native.profiles import Target
from pitap.features.native.service import Native, tool_verdict
from pitap.pi.facts import Compaction
from pitap.pi.session import PiSession, PiSessions


def start(hub: Hub) -> None:
    native = hub.service(Native)
    bridges = hub.service(PiSessions)

    def attached(pi: PiSession) -> None:
        # It draws, and by now the connection has loaded what that needs.
        from pitap.features.native.sources import SearchSources

        if pi.start.reason == "reload":
            native.forget(pi.id)
        pi.part(SearchSources)
        pi.part(Compactor)

    async def compact(pi: PiSession, request: Compaction) -> dict[str, Any] | None:
        return await pi.part(Compactor).compact(request)

    def switch(tool: AnyTool, caller: Caller) -> bool | None:
        pi = bridges.get(caller.session.id) if caller.session else None
        if not (pi and pi.facts.provider and pi.facts.model):
            return None
        target = Target(pi.facts.provider, pi.facts.model, pi.facts.base_url or "", pi.session.login)
        verdict = tool_verdict(pi.settings, target, tool.name)
        return verdict.on if verdict else None

    hub.hooks.edit.add(native.edit)
    for event_type in ("error", "response.failed"):
        hub.hooks.event(event_type).connect(native.failed)
    hub.hooks.tool_switch.add(switch)
    hub.hooks.pi_attached.connect(attached)
    hub.hooks.compact.add(compact)
