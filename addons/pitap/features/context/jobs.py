"""Keeps the sessions that pass through the daemon."""

from pitap.app.hub import Hub
from pitap.features.context.history import History


def start(hub: Hub) -> None:
    hub.service(History).start()
