"""Shows the day's dollars and the budget in pi's footer and in the status line."""

from pitap.app.hub import Hub
from pitap.features.budget import footer


def start(hub: Hub) -> None:
    hub.hooks.footer.add(footer.footer_pieces)
    hub.hooks.status_line.add(footer.status_line)
    # Every session's figure moves with any session's turn.
    hub.hooks.turn_ended.connect(lambda exchange: hub.hooks.footer_changed.send())
