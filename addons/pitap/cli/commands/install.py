"""`pitap install`."""

import os
import sys
from pathlib import Path

import click

from pitap.cli import daemon, for_pi
from pitap.cli.actions import print_json
from pitap.pi import launcher
from pitap.store.paths import Paths
from pitap.util.text import plain


@click.command("install")
# What the installed file runs at each start of pi, with the PITAP_HOME of the installation.
@click.option("--variables", "home", hidden=True)
# What the pi package asks for, in place of that file.
@click.option("--describe", is_flag=True, hidden=True)
def command(home: str | None, describe: bool) -> None:
    """Make plain `pi` work like `pitap pi`.

    This adds one file to pi's extensions folder. `pitap uninstall` removes it.
    """
    if home is not None:
        os.environ["PITAP_HOME"] = home
        launcher.adopt_proxy_setting()
        print_json(daemon.variables(Paths.from_environment(), for_pi.besides_proxy, str(Path.cwd())))
        return
    paths = Paths.from_environment()
    variables_command = _variables_command(paths)
    if describe:
        print_json(
            {"bridge": str(launcher.BRIDGE), "daemonFile": str(paths.daemon), "command": variables_command}
        )
        return
    from pitap.pi import policy

    policy.leave_on_disk(paths, policy.from_disk(paths, Path.cwd()).gateways)
    launcher.install(paths, variables_command)
    click.echo(plain(f"Wrote {launcher.loader_path()}. From its next start, plain `pi` goes through pitap."))


def _variables_command(paths: Paths) -> list[str]:
    home = ""
    if os.environ.get("PITAP_HOME", "").strip():
        home = str(paths.state)
    return [sys.executable, "-P", "-m", "pitap", "install", f"--variables={home}"]
