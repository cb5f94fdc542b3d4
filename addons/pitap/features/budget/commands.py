"""`pitap budget`."""

import math
from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option

if TYPE_CHECKING:
    from pitap.features.budget import actions
    from pitap.features.budget.limits import Kind, Level
else:
    actions = Deferred("pitap.features.budget.actions")


def _threshold(kind: str, level: str, value: str) -> float | None:
    text = value.strip().lower()
    if text == "off":
        return None
    try:
        number = float(text.removesuffix("%") if kind == "quota" else text.removeprefix("$"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        unit = "a percentage left" if kind == "quota" else "an amount of dollars"
        raise click.BadParameter(f"{value!r} is not {unit}, or `off`.", param_hint=f"--{level}")
    return number


@click.group("budget", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Limits on quota and on API dollars that warn, leave a paid tier or stop new turns."""
    if context.invoked_subcommand is None:
        Runner(as_json=as_json).show(actions.show)
    else:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}


@command.command("set")
@click.argument("kind", type=click.Choice(["quota", "dollars"], case_sensitive=False))
@click.option("--warn", metavar="NUMBER|OFF", help="Show a warning in pi.")
@click.option("--standard", metavar="NUMBER|OFF", help="Leave Fast or Ultrafast.")
@click.option("--stop", metavar="NUMBER|OFF", help="Stop new turns.")
@json_option
def set_limits(kind: Kind, warn: str | None, standard: str | None, stop: str | None, as_json: bool) -> None:
    """Set limits on the percentage of Codex quota left, or on API dollars per day.

    \b
    pitap budget set quota --warn 30 --standard 20 --stop 5
    pitap budget set dollars --stop 25
    """
    levels: dict[Level, str | None] = {"warn": warn, "standard": standard, "stop": stop}
    given = {level: _threshold(kind, level, value) for level, value in levels.items() if value is not None}
    if not given:
        raise click.UsageError("Give at least one of --warn, --standard and --stop.")
    Runner(as_json=as_json).show(actions.change, kind=kind, levels=given)


@command.command()
@click.option("--for", "duration", metavar="DURATION", help="Lift every limit for this long, such as 2h.")
@json_option
def lift(duration: str | None, as_json: bool) -> None:
    """Lift the limits that are reached, until the day ends or the window resets."""
    Runner(as_json=as_json).show(actions.lift, duration=duration)


@command.command()
@json_option
def restore(as_json: bool) -> None:
    """End a lift early."""
    Runner(as_json=as_json).show(actions.restore)


@command.command()
@json_option
def off(as_json: bool) -> None:
    """Remove every limit."""
    Runner(as_json=as_json).show(actions.off)


COMMANDS = {"budget": command}
