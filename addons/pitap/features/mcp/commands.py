"""`pitap mcp`."""

import importlib.util
from pathlib import Path

import click

from pitap.cli import actions
from pitap.util.errors import PitapError


@click.command("mcp")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The workspace that a model's paths stay in. By default, the current folder.",
)
def command(folder: Path) -> None:
    """Serve the tools over MCP, on standard input and output. Needs no daemon."""
    if importlib.util.find_spec("mcp") is None:
        raise PitapError("This needs the MCP SDK. Install pitap with its extra: pip install 'pitap[mcp]'.")
    from pitap.features.mcp.server import serve

    actions.with_hub(lambda hub: serve(hub, folder))


COMMANDS = {"mcp": command}
