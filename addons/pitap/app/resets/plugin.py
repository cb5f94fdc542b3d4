"""Plugs reset credits into a hub."""

from pitap.app.hooks import Hooks
from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.resets import Resets


def register(hub: Hub, hooks: Hooks) -> None:
    hub.service(Quota).banked_resets = hub.service(Resets)
