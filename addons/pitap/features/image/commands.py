"""`pitap image`."""

import os
import sys
from typing import Any

import click

from pitap.cli import actions, tools
from pitap.cli.options import json_option
from pitap.util.errors import PitapError, UsageError


def _choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


@click.command("image")
@click.argument("prompt", nargs=-1, required=True)
@click.option(
    "--ref", "images", metavar="FILE", multiple=True, help="An image to edit or draw on; up to five."
)
@click.option("-o", "--output", "output_path", metavar="FILE", help="Save as this file, or in this folder.")
@click.option("--force", "overwrite", is_flag=True, help="Replace that file if it exists.")
@click.option("--model", metavar="ID", help="A gpt-image model.")
@click.option("--size", metavar="WxH", help="Such as 1536x1024. The service may return another size.")
@click.option("--quality", type=_choice("auto", "low", "medium", "high"))
@click.option("--background", type=_choice("auto", "opaque", "transparent"))
@click.option("--format", "output_format", type=_choice("png", "jpeg", "webp"))
@click.option(
    "--save", type=_choice("project", "global", "custom", "none"), help="Where to save, without -o."
)
@click.option("--save-dir", metavar="FOLDER", help="The folder for --save custom.")
@click.option("--preview/--no-preview", default=True, help="Draw the image in the terminal.")
@json_option
def command(prompt: tuple[str, ...], preview: bool, as_json: bool, **options: Any) -> None:
    """Generate an image, or edit the ones given with --ref.

    A PROMPT of - is read from standard input. With -o -, or --save none, the image itself is written
    to standard output if that is redirected.
    """
    if options["output_path"] == "-":
        if options["save"] or options["save_dir"]:
            raise UsageError("Give either -o or --save and --save-dir, not both.")
        if sys.stdout.isatty():
            raise UsageError("-o - writes the image to standard output. Redirect that to a file or a pipe.")
        options |= {"output_path": None, "save": "none"}
    text = tools.read_input(2**20).strip() if prompt == ("-",) else " ".join(prompt)
    result = tools.call("openai_image", {"prompt": text, **options}, card=not as_json)
    picture, saved = result["images"][0], result["data"]["path"] is not None
    if as_json:
        actions.print_json(result["data"] if saved else {**result["data"], "image": picture})
    elif saved or sys.stdout.isatty():
        if preview and sys.stdout.isatty():
            _draw(picture)
        click.echo(result["card"], color=True)
    else:
        _write_out(_contents(picture), result["data"]["format"])
        click.echo(result["card"], err=True)
    sys.exit(int(result["is_error"]))


def _contents(picture: dict[str, str]) -> bytes:
    import base64

    return base64.b64decode(picture["base64"])


def _write_out(data: bytes, kind: str) -> None:
    """This is the only copy, so a full disk or a reader that has failed must not lose it."""
    try:
        # Not through `sys.stdout`, which would fail a second time at exit.
        with open(sys.stdout.fileno(), "wb", closefd=False) as out:
            out.write(data)
    except OSError as error:
        from pitap.features.image import delivery, destination
        from pitap.store.paths import Paths

        path = delivery.rescue(data, destination.SUFFIXES[kind], Paths.from_environment().state)
        raise PitapError(
            f"Cannot write to standard output: {error.strerror}. The image is {delivery.kept_at(path)}."
        ) from None


def _draw(picture: dict[str, str]) -> None:
    import shutil

    from pitap.app.tools import pictures
    from pitap.util import terminal_images

    terminal, (columns, rows) = terminal_images.detect(os.environ), shutil.get_terminal_size()
    if terminal.protocol or actions.wants_color():
        image = pictures.decode(_contents(picture), "The preview")
        click.echo(
            terminal_images.draw(image, terminal, min(columns, 80), max(4, min(rows - 8, 24))), color=True
        )


COMMANDS = {"image": command}
