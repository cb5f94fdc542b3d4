"""`pitap sessions`."""

from typing import Unpack

import click

from pitap.cli.actions import terminal_width
from pitap.cli.options import json_option
from pitap.features.insight.commands.filters import LIMIT, Filters, filter_options, select


@click.command("sessions")
@click.option("-n", "--limit", type=LIMIT, metavar="N", default=20, help="How many; 0 is all. Default: 20.")
@filter_options()
@json_option
def command(limit: int, as_json: bool, **filters: Unpack[Filters]) -> None:
    """List sessions with their cost, context size and quota share.

    Running sessions come first, and all of them are listed. The filters choose the sessions that have a
    matching turn; the figures are always those of the whole session.
    """
    from pitap.features.insight import session_report
    from pitap.features.insight.commands import direct

    running = direct.running_sessions()
    found = direct.read(lambda db: session_report.read(db, running, select(db, filters, running), limit))
    is_filtered = any(filters.values())
    direct.show(
        found.sessions, lambda: session_report.view(found, terminal_width(), is_filtered=is_filtered), as_json
    )
