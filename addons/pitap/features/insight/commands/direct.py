"""Reports read straight from the ledger: a hub and the settings take longer to load than a report."""

import sqlite3
from collections.abc import Callable

import click
import msgspec
from rich.console import RenderableType

from pitap.cli import actions
from pitap.store.ledger import Ledger
from pitap.store.paths import Paths
from pitap.util.render import render


def read[T](query: Callable[[sqlite3.Connection], T]) -> T:
    ledger = Ledger(
        Paths.from_environment().ledger, lambda problem: click.echo(f"pitap: {problem}", err=True)
    )
    return ledger.read_now(query)


def show(data: object, view: Callable[[], RenderableType], as_json: bool) -> None:
    if as_json:
        actions.print_json(msgspec.to_builtins(data))
    else:
        click.echo(render(view(), width=actions.terminal_width(), color=actions.wants_color()), color=True)
