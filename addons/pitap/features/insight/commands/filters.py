"""The options with which `log`, `stats` and `sessions` choose turns."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import click

if TYPE_CHECKING:
    import sqlite3

    from pitap.features.insight.selection import Selection
    from pitap.store.tables.sessions import ListedSession
    from pitap.util.periods import Period

LIMIT = click.IntRange(0, 2**62)


class Filters(TypedDict):
    """The options as they were typed."""

    since: str | None
    until: str | None
    project: str | None
    session: str | None
    model: str | None
    failed: bool


def filter_options[F: Callable[..., Any]](since_help: str = "") -> Callable[[F], F]:
    options = [
        click.option(
            "--since", metavar="TIME", help=f"7d, today, a date, a date and time, or `all`. {since_help}"
        ),
        click.option("--until", metavar="TIME", help="As --since; a date includes that day."),
        click.option("--project", metavar="NAME", help="One repository, by its name or a path such as `.`."),
        click.option("--session", metavar="ID", help="One session, by its name or a part of its id."),
        click.option("--model", metavar="NAME", help="One model, or all whose names contain NAME."),
        click.option("--failed", is_flag=True, help="Only turns that failed or were cut."),
    ]

    def add_options(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def select(
    db: sqlite3.Connection, filters: Filters, running: Sequence[ListedSession], period: Period | None = None
) -> Selection:
    """The selection that the options ask for. `period` stands in for --since and --until."""
    import time

    from pitap.features.insight.selection import Selection
    from pitap.store.tables import sessions
    from pitap.util import periods

    session = None
    if filters["session"]:
        session = sessions.find(db, filters["session"], {each.id: each.title for each in running})
    return Selection(
        period or periods.between(filters["since"], filters["until"], time.time()),
        session=session,
        project=filters["project"] or None,
        model=filters["model"] or None,
        only_failed=filters["failed"],
    )
