"""`pitap alerts test`."""

from msgspec import Struct

from pitap.app.action import Call, Reply, action
from pitap.app.signals import Alert
from pitap.features.alerts.delivery import Delivery


class Trial(Struct):
    """Where a test alert went."""

    notified: str | None
    ran_command: bool


@action
async def test(call: Call) -> Reply[Trial]:
    """Send an alert, and fail with the cause if a way of delivery does."""
    delivery = call.hub.service(Delivery)
    alert = Alert("test", "This is a test of pitap's alerts.")
    trial = Trial(await delivery.notify(alert), await delivery.run_command(alert))
    lines = [
        "No notification was shown: there is no pi in a terminal and no desktop, or alerts.notify is off."
    ]
    if trial.notified:
        lines = [f"A notification went to {trial.notified}."]
    if trial.ran_command:
        lines.append("Your alerts.command ran.")
    return Reply(trial, lambda: "\n".join(lines))
