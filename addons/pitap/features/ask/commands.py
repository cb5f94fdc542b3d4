"""`pitap ask`."""

import os
import sys
from typing import Any

import click

from pitap.cli import tools
from pitap.cli.options import json_option
from pitap.util.errors import PitapError, UsageError

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_INPUT_PATIENCE = 10


@click.command("ask")
@click.argument("prompt", nargs=-1)
@click.option("-i", "--image", "images", metavar="FILE", multiple=True, help="An image to show; up to five.")
@click.option("-m", "--model", metavar="ID", help="A model, as ID, openai/ID or openai-codex/ID.")
@click.option("--effort", type=click.Choice(_EFFORTS, False), help="Reasoning effort.")
@click.option("--detail", type=click.Choice(("low", "medium", "high"), False), help="Answer detail.")
@click.option("--image-detail", type=click.Choice(("auto", "low", "high"), False))
@click.option("--max-output-tokens", type=int, metavar="N", help="A cap that the service may ignore.")
@json_option
def command(prompt: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Ask one question on your ChatGPT subscription. An API key is never used.

    Piped input is added after PROMPT, as in: git diff | pitap ask "Review this"

    If no input comes within 10 seconds, nothing is sent. End PROMPT with - to wait for a slow command.
    """
    dash = prompt[-1:] == ("-",)
    question = " ".join(prompt[:-1] if dash else prompt)
    piped = ""
    if dash or tools.has_input():
        if question and not dash:
            _await_input()
        piped = tools.read_input(4_000_000)
    arguments = {"prompt": "\n\n".join(filter(str.strip, (question, piped))), **options}
    if not arguments["prompt"]:
        raise UsageError("Give a question, as an argument or on standard input.")
    if as_json:
        tools.show("codex_ask", arguments, as_json=True)
    last = "\n"

    def write(piece: str) -> None:
        nonlocal last
        click.echo(piece, nl=False)
        last = piece or last

    try:
        output = tools.call("codex_ask", arguments, on_delta=write)["data"]
    finally:
        if not last.endswith("\n"):
            click.echo()
    for note in output["notes"]:
        click.echo(f"pitap: {note}", err=True)
    if output["error"]:
        raise PitapError(output["error"])


def _await_input() -> None:
    """A pipe that a caller left open looks like a slow command's, so to go on without it would be a guess."""
    import select

    if os.name == "posix" and not select.select([sys.stdin], [], [], _INPUT_PATIENCE)[0]:
        raise UsageError(
            f"Standard input is open but gave nothing in {_INPUT_PATIENCE}s, so nothing was sent. "
            "Add `< /dev/null` to ask without it, or end the question with ` -` to wait for it."
        )


COMMANDS = {"ask": command}
