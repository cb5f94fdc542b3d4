"""`pitap usage`."""

import re
import time
from typing import TYPE_CHECKING

import click

from pitap.cli import control
from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option
from pitap.util.text import plain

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
@click.option(
    "--wait",
    is_flag=True,
    help="Wait until no limit is reached, or --check would pass. Exit 1 after limit.longest_wait_hours.",
)
@click.option("--model", metavar="MODEL", help="With --check or --wait: the allowance that this model uses.")
@json_option
def command(refresh: bool, check: float | None, wait: bool, model: str | None, as_json: bool) -> None:
    """Show the Codex login's quota and an API key's rate limits."""
    if wait:
        check = check or 0
        _wait_for(check, model)
    Runner(as_json=as_json).show(actions.show, refresh=refresh, check=check, model=model)


def _wait_for(percent: float, model: str | None) -> None:
    """Return once that much is left, or the longest wait is over. Short steps outlast sleep and restarts."""
    started = time.time()
    told = None
    while True:
        try:
            step = Runner().data(actions.readiness, percent=percent, model=model, is_first=told is None)
        except control.Ended:
            time.sleep(1)
            continue
        time_left = started + step["longest_wait_seconds"] - time.time()
        if step["obstacle"] is None or time_left <= 0:
            return
        if step["obstacle"] != told:
            told = step["obstacle"]
            click.echo(f"pitap: waiting, as {plain(told)}.", err=True)
        time.sleep(min(step["ask_again_in"], time_left))


COMMANDS = {"usage": command}
