"""Follows edits to the settings files between requests, and tells each pi what is wrong with them."""

import asyncio

from pitap.app.hub import Hub
from pitap.pi import policy
from pitap.pi.session import PiSession, PiSessions

_LOOK_SECONDS = 2


def start(hub: Hub) -> None:
    hub.settings.keeps_unsaved = True
    hub.hooks.pi_attached.connect(lambda pi: pi.part(ProblemNotices))
    hub.every(_LOOK_SECONDS, lambda: _look(hub), "settings")

    def leave_policy() -> None:
        gateways = hub.settings.get().proxy.gateways
        hub.spawn(asyncio.to_thread(policy.leave_on_disk, hub.paths, gateways), "settings")

    hub.hooks.settings_changed.connect(leave_policy)
    leave_policy()


async def _look(hub: Hub) -> None:
    for folder in {None, *(pi.folder for pi in hub.service(PiSessions))}:
        await hub.settings.refresh(folder)
    if hub.settings.has_unsaved:
        await asyncio.to_thread(hub.settings.save_unsaved)


class ProblemNotices:
    """Shows each problem with the settings once in a pi session."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._shown: list[str] = []
        pi.listen(pi.hub.hooks.settings_changed, self._show_new)
        self._show_new()

    def _show_new(self) -> None:
        problems = self._pi.hub.settings.layered(self._pi.folder).problems
        new = [problem for problem in problems if problem not in self._shown]
        self._shown = problems
        if new:
            self._pi.notify("\n".join(f"pitap: {problem}" for problem in new), "warning")
