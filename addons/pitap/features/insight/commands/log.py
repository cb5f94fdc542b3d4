"""`pitap log`."""

from typing import Unpack

import click

from pitap.cli.options import json_option
from pitap.features.insight.commands.filters import LIMIT, Filters, filter_options

_TABLE_ROWS = 20
_JSON_ROWS = 1000


@click.command("log")
@click.option(
    "-n",
    "--limit",
    type=LIMIT,
    metavar="N",
    help=f"How many; 0 is all. Default: {_TABLE_ROWS}, {_JSON_ROWS} as JSON, or all with --since.",
)
@click.option("-f", "--follow", is_flag=True, help="Go on printing turns as they end. JSON is one a line.")
@click.option(
    "--by",
    type=click.Choice(["turn", "prompt"], case_sensitive=False),
    default="turn",
    help="`prompt` adds up the turns that each prompt led to.",
)
@filter_options()
@json_option
def command(limit: int | None, follow: bool, by: str, as_json: bool, **filters: Unpack[Filters]) -> None:
    """List the latest turns, oldest first."""
    if follow and (by == "prompt" or filters["until"]):
        raise click.UsageError("--follow does not go with --by prompt or --until.")
    if limit is None:
        limit = _default_limit(filters, as_list=as_json and not follow)

    from pitap.features.insight.commands.log_printer import LogPrinter

    printer = LogPrinter(filters, limit, as_json=as_json)
    if follow:
        printer.follow()
    elif by == "prompt":
        printer.print_prompts()
    else:
        printer.print_turns()


def _default_limit(filters: Filters, *, as_list: bool) -> int:
    if filters["since"]:
        return 0
    return _JSON_ROWS if as_list else _TABLE_ROWS
