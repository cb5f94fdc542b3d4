"""The ways in which a feature takes part in a turn or a tool call. To observe one, see `signals`."""

import importlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pitap.core.draft import Draft
from pitap.core.settings import Settings
from pitap.core.turn import Origin

if TYPE_CHECKING:
    from pitap.app.hub import Hub

# Modules with `register(hub, hooks)`. They take part in every process, with or without a daemon.
FEATURES = ("pitap.app.budget.plugin", "pitap.app.resets.plugin")


@dataclass
class Hooks:
    """Each list runs in order. A turn meets them in the order of the fields."""

    prepare: list[Callable[[Origin], Awaitable[None]]] = field(default_factory=list)
    """Fetch what the other hooks will need, since they cannot wait. A failure is only reported."""

    tier_hold: list[Callable[[Origin], str | None]] = field(default_factory=list)
    """Give a reason to send no paid tier, not even one that the client set."""

    edit: list[Callable[[Draft], None]] = field(default_factory=list)
    """Change a Responses request. Fails open: after any exception the request goes as it came."""

    admit: list[Callable[[Origin], None]] = field(default_factory=list)
    """Raise Refused to stop a paid call, readable or not. Fails closed: so does any other exception.

    An admitted call is in `Turns.in_flight` before the next one is asked about.
    """

    restrictions: list[Callable[[Settings], Awaitable[list[str]]]] = field(default_factory=list)
    """Say, a line each, what `admit` and `tier_hold` are holding back now."""

    async def held_back(self, settings: Settings) -> list[str]:
        """The lines of all `restrictions`."""
        return [line for restrictions in self.restrictions for line in await restrictions(settings)]


def load_hooks(hub: Hub) -> Hooks:
    """The hooks of all features."""
    hooks = Hooks()
    for feature in FEATURES:
        importlib.import_module(feature).register(hub, hooks)
    return hooks
