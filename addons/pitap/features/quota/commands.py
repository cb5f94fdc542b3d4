"""`pitap usage`."""

import re
from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option

if TYPE_CHECKING:
    from pitap.features.quota import actions
else:
    actions = Deferred("pitap.features.quota.actions")


def _percent(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d*)?)%?", text.strip())
    if not match or float(match[1]) > 100:
        raise click.BadParameter(f"{text!r} is not a percentage from 0 to 100.")
    return float(match[1])


@click.command("usage")
@click.option("--refresh", is_flag=True, help="Ask the service even if the last reading is fresh.")
@click.option(
    "--check",
    type=_percent,
    metavar="PERCENT",
    help="Exit 0 only if at least PERCENT of every Codex window is left and no limit is reached.",
)
@click.option("--model", metavar="MODEL", help="With --check: look at the allowance that this model uses.")
@json_option
def command(refresh: bool, check: float | None, model: str | None, as_json: bool) -> None:
    """Show the Codex login's quota and an API key's rate limits."""
    Runner(as_json=as_json).show(actions.show, refresh=refresh, check=check, model=model)


COMMANDS = {"usage": command}
