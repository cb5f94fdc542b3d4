"""`pitap decide`."""

import json
from typing import TYPE_CHECKING

import click

from pitap.cli import tools
from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option
from pitap.util.errors import UsageError

if TYPE_CHECKING:
    from pitap.features.decide import actions
else:
    actions = Deferred("pitap.features.decide.actions")


@click.group("decide", invoke_without_command=True)
@click.option("-m", "--model", metavar="PROVIDER/ID", help="The classifier for this call alone.")
@json_option
@click.pass_context
def command(context: click.Context, model: str | None, as_json: bool) -> None:
    """Have a classifier answer typed questions, read as JSON from standard input.

    \b
    {"state": {"log": "database timed out"},
     "questions": {"flaky": {"type": "bool", "instructions": "Is it transient?"}}}

    With nothing piped in, on a terminal, show the classifier in use.
    """
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
    elif not tools.has_input():
        Runner(as_json=as_json).show(actions.status)
    else:
        try:
            asked = json.loads(tools.read_input(2**20))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"Standard input is not JSON: {error}. See `pitap decide --help`.") from None
        if not isinstance(asked, dict) or "model" in asked:
            raise UsageError("Standard input must be a JSON object with `state` and `questions` alone.")
        tools.show("openai_decide", {**asked, "model": model}, as_json=as_json)


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Show the classifier in use."""
    Runner(as_json=as_json).show(actions.status)


@command.command()
@json_option
def models(as_json: bool) -> None:
    """List classifiers. Being listed does not mean that your key has access."""
    Runner(as_json=as_json).show(actions.models)


@command.command()
@click.argument("model", metavar="PROVIDER/ID")
@json_option
def use(model: str, as_json: bool) -> None:
    """Choose the classifier, and offer it to models."""
    Runner(as_json=as_json).show(actions.use, model=model)


@command.command()
@json_option
def off(as_json: bool) -> None:
    """Stop offering it to models."""
    Runner(as_json=as_json).show(actions.off)


COMMANDS = {"decide": command}
