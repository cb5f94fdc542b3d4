"""Keeps the evidence for `pitap why`."""

from pitap.app.hub import Hub
from pitap.features.insight.observer import Observer


def start(hub: Hub) -> None:
    hub.service(Observer).start()
