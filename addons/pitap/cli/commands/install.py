import os
import sys
from pathlib import Path

import click

from pitap.cli import daemon
from pitap.cli.actions import print_json
from pitap.pi import launcher
from pitap.store import trust
from pitap.store.paths import Paths
from pitap.util.text import plain


@click.command("install")
# What the installed file runs at each start of pi, with the PITAP_HOME of the installation.
@click.option("--variables", "home", hidden=True)
def command(home: str | None) -> None:
    """Make plain `pi` work like `pitap pi`.

    This adds one file to pi's extensions folder. `pitap uninstall` removes it.
    """
    if home is not None:
        os.environ["PITAP_HOME"] = home
        launcher.adopt_proxy_setting()
        print_json(daemon.variables(Paths.from_environment(), trust.for_node, str(Path.cwd())))
        return
    paths = Paths.from_environment()
    home = str(paths.state) if os.environ.get("PITAP_HOME", "").strip() else ""
    launcher.install(paths, [sys.executable, "-P", "-m", "pitap", "install", f"--variables={home}"])
    click.echo(plain(f"Wrote {launcher.loader_path()}. From its next start, plain `pi` goes through pitap."))
