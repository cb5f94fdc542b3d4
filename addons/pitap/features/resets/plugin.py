"""Plugs reset credits into a hub."""

from pitap.app.hub import Hub
from pitap.features.quota.service import Quota
from pitap.features.resets.service import Resets


def register(hub: Hub) -> None:
    hub.service(Quota).banked_resets = hub.service(Resets)
