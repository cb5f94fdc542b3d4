"""Warns a pi that has loaded an extension which pitap replaces."""

from pitap.app.hub import Hub
from pitap.features.migration.extensions import loaded_among
from pitap.pi.session import PiSession


def start(hub: Hub) -> None:
    hub.hooks.pi_attached.connect(_warn_of_clashes)


def _warn_of_clashes(pi: PiSession) -> None:
    if pi.tui and pi.start.reason in ("startup", "reload"):
        for loaded in loaded_among(pi.start.extensions):
            pi.notify(loaded.warning, "warning")
