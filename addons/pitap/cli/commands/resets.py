"""`pitap resets`."""

import sys

import click

from pitap.cli import actions
from pitap.cli.options import json_option, yes_option
from pitap.core.errors import UsageError


@click.group("resets", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the banked quota resets, with what will happen to each."""
    if context.invoked_subcommand is None:
        actions.show("resets.show", as_json=as_json)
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
    actions.show("resets.redeem", as_json=as_json, yes=yes, credit=_pick() if credit is None else credit)


@command.command()
@click.argument("credit", metavar="[ID]", required=False)
@yes_option
@json_option
def retry(credit: str | None, yes: bool, as_json: bool) -> None:
    """Repeat an attempt of unknown outcome. This cannot spend a second credit."""
    actions.show("resets.retry", as_json=as_json, yes=yes, credit=credit)


@command.command()
@click.argument("credit", metavar="ID")
@yes_option
@json_option
def arm(credit: str, yes: bool, as_json: bool) -> None:
    """Spend this one credit when the limit is next hit."""
    actions.show("resets.arm", as_json=as_json, yes=yes, credit=credit)


@command.command()
@json_option
def disarm(as_json: bool) -> None:
    """Take back `arm`."""
    actions.show("resets.disarm", as_json=as_json)


@command.command()
@json_option
def history(as_json: bool) -> None:
    """List the attempts, oldest first."""
    actions.show("resets.history", as_json=as_json)


def _pick() -> str:
    choices: list[dict[str, str]] = actions.data("resets.choices")
    if len(choices) == 1:
        return choices[0]["id"]
    click.echo(f"Account: {choices[0]['account_name']}", err=True)
    for number, choice in enumerate(choices, 1):
        click.echo(f"{number}. {choice['label']}", err=True)
    picked: int = click.prompt("Which credit", type=click.IntRange(1, len(choices)), default=1, err=True)
    return choices[picked - 1]["id"]
