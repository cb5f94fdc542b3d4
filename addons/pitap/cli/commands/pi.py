from pathlib import Path

import click

from pitap.cli import control, daemon
from pitap.pi import launcher
from pitap.store import caller, trust
from pitap.store.paths import Paths
from pitap.store.programs import find_pi


class _Verbatim(click.Command):
    """Every argument is pi's, `--` and `--help` included."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["arguments"] = args
        return []


@click.command("pi", cls=_Verbatim, options_metavar="[PI'S ARGUMENTS]", add_help_option=False)
def command(arguments: list[str]) -> None:
    """Start pi through pitap, and the daemon if needed."""
    pi, environ = find_pi()
    if not launcher.starts_session(arguments):
        daemon.become([*pi, *arguments], environ)
    launcher.adopt_proxy_setting()
    paths = Paths.from_environment()
    wired = daemon.variables(paths, trust.for_node, str(Path.cwd()))
    control.post(paths, "/bridge", {"variables": caller.variables()})
    environ |= {**wired, launcher.DAEMON_FILE: str(paths.daemon)}
    daemon.become([*pi, *launcher.with_bridge(arguments)], environ)
