"""`pitap doctor`."""

import sys
from typing import TYPE_CHECKING

import click

from pitap import loader
from pitap.cli import actions
from pitap.cli.options import json_option

if TYPE_CHECKING:
    from pitap.app.hub import Hub


@click.command("doctor")
@click.option(
    "--live", is_flag=True, help="Make read-only calls to OpenAI, and print a report that is safe to share."
)
@json_option
def command(live: bool, as_json: bool) -> None:
    """Check the installation, and say how to fix what is wrong."""
    from dataclasses import asdict

    from pitap.cli.doctor import findings
    from pitap.util.render import render

    async def examine(hub: Hub) -> list[findings.Finding]:
        scope = "live" if live else "local"
        checks = (await hub.load(f"pitap.cli.doctor.{scope}")).checks(hub)
        for module in loader.modules("checks"):
            if hasattr(module, scope):
                checks |= getattr(module, scope)(hub)
        return await findings.gather(checks)

    found = actions.with_hub(examine)
    if as_json:
        actions.print_json([asdict(finding) for finding in found])
    else:
        click.echo(render(findings.view(found), width=actions.terminal_width(), color=actions.wants_color()))
    if any(finding.state == "fail" for finding in found):
        sys.exit(1)
