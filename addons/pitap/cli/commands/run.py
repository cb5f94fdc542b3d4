"""`pitap run`."""

import os
from pathlib import Path

import click

from pitap.cli import daemon
from pitap.store import codex_env, trust
from pitap.store.paths import Paths
from pitap.util.text import plain
from pitap.wire.wiring import unwired


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...]) -> None:
    """Run any command through pitap."""
    wired = daemon.variables(Paths.from_environment(), trust.for_any_program, str(Path.cwd()))
    if any("codex" in word.lower() for word in words):
        bypass = codex_env.bypass()
        if bypass:
            click.echo(plain(f"pitap: {bypass}. {codex_env.FIX}"), err=True)
    daemon.become(words, unwired(os.environ) | wired)
