"""`pitap patch`. It runs in this process and reads no settings, so it needs no daemon and starts quickly."""

import signal
from pathlib import Path

import click

from pitap.cli import tools
from pitap.cli.actions import print_json, terminal_width, wants_color
from pitap.cli.options import json_option
from pitap.util.errors import UsageError
from pitap.util.text import plain


@click.command("patch")
@click.option(
    "--folder",
    "-C",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The workspace, which the patch cannot leave. The current folder by default.",
)
@click.option("--check", is_flag=True, help="Only find out whether the patch applies.")
@click.option("--diff", is_flag=True, help="Show the changed lines too.")
@json_option
def command(folder: Path, check: bool, diff: bool, as_json: bool) -> None:
    """Apply a patch in Codex's format from standard input: all of it or none."""
    from pitap.features.patch.parse import MAX_PATCH_SIZE, PatchError
    from pitap.features.patch.patching import apply
    from pitap.store.paths import Paths

    if not tools.has_input():
        raise UsageError("The patch comes on standard input, as in `pitap patch < change.patch`.")
    try:
        patch = tools.read_input(MAX_PATCH_SIZE)
    except UsageError as error:
        raise PatchError(str(error)) from None
    # As with Ctrl+C, a patch that is stopped halfway is undone at once.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    patched = apply(patch, folder, Paths.from_environment().state, write=not check)
    if as_json:
        print_json(patched)
        return
    click.echo(plain(patched["summary"]))
    if diff:
        from pitap.features.patch.diffs import card
        from pitap.util.render import render

        click.echo(
            "\n" + render(card(patched, True), width=terminal_width(), color=wants_color()), color=True
        )


COMMANDS = {"patch": command}
