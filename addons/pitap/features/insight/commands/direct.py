"""Reports read straight from the ledger, in the command's own process.

A large report would slow the streams that the daemon carries, and days follow this terminal's time zone.
"""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from typing import TYPE_CHECKING

import click
import msgspec

from pitap.cli import actions, control
from pitap.cli.actions import Deferred, Runner
from pitap.store.ledger import Ledger
from pitap.store.paths import Paths
from pitap.store.tables.sessions import ListedSession
from pitap.util.errors import PitapError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from pitap.features.insight.actions import sessions as session_actions
else:
    session_actions = Deferred("pitap.features.insight.actions.sessions")

_LINES_PER_WRITE = 500
_BEYOND_ASCII = re.compile("[^\x00-\x7e]+")


class _OutputFailed(Exception):
    """Carries an error of standard output past the ledger, which would take it for its own."""


def read[T](query: Callable[[sqlite3.Connection], T]) -> T:
    """Run a query on one snapshot of the ledger, while the daemon goes on writing."""

    def on_snapshot(db: sqlite3.Connection) -> T:
        db.execute("BEGIN")
        return query(db)

    try:
        return Ledger(Paths.from_environment().ledger, control.warn).read_now(on_snapshot)
    except _OutputFailed as failure:
        raise failure.args[0] from None


def running_sessions() -> list[ListedSession]:
    """The daemon's sessions, once it has stored their turns. The ledger can be read without it."""
    if not control.running(Paths.from_environment()):
        return []
    try:
        return msgspec.convert(Runner().data(session_actions.running), list[ListedSession])
    except PitapError as error:
        control.warn(str(error))
        return []


def show(data: object, view: Callable[[], RenderableType], as_json: bool) -> None:
    if as_json:
        actions.print_json(msgspec.to_builtins(data))
        return
    from pitap.util.render import render

    click.echo(render(view(), width=actions.terminal_width(), color=actions.wants_color()), color=True)


def print_lines(lines: Iterable[str]) -> None:
    """Print lines as they come. Call it inside `read`."""
    for batch in batched(lines, _LINES_PER_WRITE, strict=False):
        try:
            print("\n".join(batch), flush=True)
        except OSError as error:
            raise _OutputFailed(error) from None


def json_lines(values: Iterable[object]) -> Iterator[str]:
    """Each value as one line of JSON, in ASCII, so that no control character reaches a terminal."""
    encode = msgspec.json.Encoder().encode
    for value in values:
        line = encode(value).decode()
        if not line.isascii() or "\x7f" in line:
            line = _BEYOND_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], line)
        yield line


def json_array(values: Iterable[object]) -> Iterator[str]:
    """The lines of a JSON array, with one value on each."""
    waiting = "["
    separator = ""
    for line in json_lines(values):
        yield waiting + separator
        waiting = line
        separator = ","
    yield waiting
    yield "]"
