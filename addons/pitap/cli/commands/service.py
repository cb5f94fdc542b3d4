"""`pitap service`."""

import sys

import click

from pitap.cli import daemon
from pitap.util.files import write_atomically
from pitap.util.text import plain
from pitap.wire.wiring import NETWORK_VARIABLES

_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
_KEPT = ("PATH", *NETWORK_VARIABLES, "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_COMMAND = [sys.executable, "-P", "-m", "pitap", "serve", "--as-service"]


@click.group("service")
def command() -> None:
    """Run the daemon from login, under systemd or launchd."""


@command.command("install")
def install() -> None:
    """Write a systemd user unit or a launchd agent, with this shell's proxy and folders."""
    from pitap.store import service

    kept = {name: value for name, value in daemon.environment().items() if name in (*_KEPT, *daemon.PATHS)}
    secret = [name for name, value in kept.items() if name in _PROXIES and "@" in value]
    described = service.describe(_COMMAND, {name: kept[name] for name in kept if name not in secret})
    write_atomically(described.path, described.content)
    click.echo(plain(f"Wrote {described.path}. To switch it on:\n  pitap stop; {described.enable}"))
    if secret:
        click.echo(f"{secret[0]} holds a password, so it was left out. Add it to that file first.")


@command.command("uninstall")
def uninstall() -> None:
    """Remove the unit or agent."""
    from pitap.store import service

    described = service.describe(_COMMAND, {})
    if not described.path.exists():
        click.echo("No service is installed.")
        return
    described.path.unlink()
    click.echo(plain(f"Removed {described.path}. If it was switched on:\n  {described.disable}"))
