"""`pitap pi`."""

import click

from pitap.cli import daemon, for_pi
from pitap.pi import launcher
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
    environ |= for_pi.variables(Paths.from_environment(), arguments)
    daemon.become([*pi, *launcher.with_bridge(arguments)], environ)
