"""`pitap alerts`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option

if TYPE_CHECKING:
    from pitap.features.alerts import actions
else:
    actions = Deferred("pitap.features.alerts.actions")


@click.group("alerts")
def command() -> None:
    """Try out notifications and your own alert command."""


@command.command()
@json_option
def test(as_json: bool) -> None:
    """Send a test alert in every way that the settings name."""
    Runner(as_json=as_json).show(actions.test)


COMMANDS = {"alerts": command}
