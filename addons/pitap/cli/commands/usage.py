"""`pitap usage`."""

import click

from pitap.cli import actions


@click.command("usage")
@click.option("--refresh", is_flag=True, help="Ask the service even if the last reading is fresh.")
@click.option(
    "--check",
    metavar="PERCENT",
    help="Exit 0 only if at least PERCENT of every Codex window is left and no limit is reached.",
)
@actions.json_option
def command(refresh: bool, check: str | None, as_json: bool) -> None:
    """Show the Codex login's quota and an API key's rate limits."""
    actions.show("usage.show", as_json=as_json, refresh=refresh, check=check and check.removesuffix("%"))
