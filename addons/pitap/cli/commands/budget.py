import math
from typing import Any

import click

from pitap.cli import actions


class Threshold(click.ParamType[float | str]):
    name = "number|off"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float | str:
        text = str(value).strip().lower()
        if text == "off":
            return text
        try:
            number = float(text.removeprefix("$").removesuffix("%"))
        except ValueError:
            number = math.nan
        if not 0 <= number < math.inf:
            self.fail(f"{value!r} is not a number from 0 up, or `off`.", param, ctx)
        return number


@click.group("budget", invoke_without_command=True)
@actions.json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Limits on quota and on API dollars that warn, leave a paid tier or stop new turns."""
    if context.invoked_subcommand is None:
        actions.show("budget.show", as_json=as_json)


@command.command("set")
@click.argument("kind", type=click.Choice(["quota", "dollars"], case_sensitive=False))
@click.option("--warn", type=Threshold(), help="Show a warning in pi.")
@click.option("--standard", type=Threshold(), help="Leave Fast or Ultrafast.")
@click.option("--stop", type=Threshold(), help="Stop new turns.")
@actions.json_option
def set_limits(kind: str, as_json: bool, **levels: float | str | None) -> None:
    """Set limits on the percentage of Codex quota left, or on API dollars per day.

    \b
    pitap budget set quota --warn 30 --standard 20 --stop 5
    pitap budget set dollars --stop 25
    """
    given = {level: None if value == "off" else value for level, value in levels.items() if value is not None}
    if not given:
        raise click.UsageError("Give at least one of --warn, --standard and --stop.")
    actions.show("budget.change", as_json=as_json, kind=kind, levels=given)


@command.command()
@click.option("--for", "duration", metavar="DURATION", help="Lift every limit for this long, such as 2h.")
@actions.json_option
def lift(duration: str | None, as_json: bool) -> None:
    """Lift the limits that are reached, until the day ends or the window resets."""
    actions.show("budget.lift", as_json=as_json, duration=duration)


@command.command()
@actions.json_option
def restore(as_json: bool) -> None:
    """End a lift early."""
    actions.show("budget.restore", as_json=as_json)


@command.command()
@actions.json_option
def off(as_json: bool) -> None:
    """Remove every limit."""
    actions.show("budget.off", as_json=as_json)
