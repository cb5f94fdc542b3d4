"""`pitap resets`."""

import sys
from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option, yes_option
from pitap.util.errors import UsageError

if TYPE_CHECKING:
    from pitap.features.resets import actions
else:
    actions = Deferred("pitap.features.resets.actions")


@click.group("resets", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the banked quota resets, with what will happen to each."""
    if context.invoked_subcommand is None:
        Runner(as_json=as_json).show(actions.show)
    else:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}


@command.command()
@click.argument("credit", metavar="[ID]", required=False)
@yes_option
@json_option
def redeem(credit: str | None, yes: bool, as_json: bool) -> None:
    """Spend one credit to reset the quota now. Without a terminal, give ID and --yes."""
    if not sys.stdin.isatty() and not (credit and yes):
        raise UsageError(
            "Without a terminal, name the credit and confirm: `pitap resets redeem ID --yes`. "
            "`pitap resets` lists the ids."
        )
    Runner(as_json=as_json, yes=yes).show(actions.redeem, credit=_pick() if credit is None else credit)


@command.command()
@click.argument("credit", metavar="[ID]", required=False)
@yes_option
@json_option
def retry(credit: str | None, yes: bool, as_json: bool) -> None:
    """Repeat an attempt of unknown outcome. This cannot spend a second credit."""
    Runner(as_json=as_json, yes=yes).show(actions.retry, credit=credit)


@command.command()
@click.argument("credit", metavar="ID")
@yes_option
@json_option
def arm(credit: str, yes: bool, as_json: bool) -> None:
    """Spend this one credit when the limit is next hit."""
    Runner(as_json=as_json, yes=yes).show(actions.arm, credit=credit)


@command.command()
@json_option
def disarm(as_json: bool) -> None:
    """Take back `arm`."""
    Runner(as_json=as_json).show(actions.disarm)


@command.command()
@json_option
def history(as_json: bool) -> None:
    """List the attempts, oldest first."""
    Runner(as_json=as_json).show(actions.history)


def _pick() -> str:
    choices: list[dict[str, str]] = Runner().data(actions.choices)
    if len(choices) == 1:
        return choices[0]["id"]
    click.echo(f"Account: {choices[0]['account_name']}", err=True)
    for number, choice in enumerate(choices, 1):
        click.echo(f"{number}. {choice['label']}", err=True)
    picked: int = click.prompt("Which credit", type=click.IntRange(1, len(choices)), default=1, err=True)
    return choices[picked - 1]["id"]


COMMANDS = {"resets": command}
