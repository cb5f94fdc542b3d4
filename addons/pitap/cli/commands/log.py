import click

from pitap.cli.actions import json_option, show


@click.command("log")
@click.option("-n", "--limit", type=click.IntRange(0), help="How many; 0 is all. [default: 20, 1000 as JSON]")
@click.option("--session", metavar="ID", help="One session only, by the start or end of its id.")
@json_option
def command(limit: int | None, session: str | None, as_json: bool) -> None:
    """List the latest turns, oldest first."""
    if limit is None:
        limit = 1000 if as_json else 20
    show("log.show", limit=limit, session=session, as_json=as_json)
