"""`pitap patch`. It runs in this process and reads no settings, so it needs no daemon and starts quickly."""

import sys
from pathlib import Path

import click

from pitap.cli.actions import json_option, print_json, terminal_width, wants_color
from pitap.core.errors import UsageError
from pitap.core.text import plain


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
    from pitap.core.patch.parse import MAX_PATCH_SIZE, TOO_LARGE, PatchError
    from pitap.tools.kit.patching import apply

    if sys.stdin.isatty():
        raise UsageError("The patch comes on standard input, as in `pitap patch < change.patch`.")
    data = sys.stdin.buffer.read(MAX_PATCH_SIZE + 1)
    if len(data) > MAX_PATCH_SIZE:
        raise PatchError(TOO_LARGE)
    try:
        patched = apply(data.decode(), folder, write=not check)
    except UnicodeDecodeError as error:
        raise PatchError(f"The patch is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    if as_json:
        print_json(patched)
        return
    click.echo(plain(patched["summary"]))
    if diff:
        from pitap.core.render import render
        from pitap.tools.kit.diffs import card

        click.echo(
            "\n" + render(card(patched, True), width=terminal_width(), color=wants_color()), color=True
        )
