from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option

if TYPE_CHECKING:
    from pitap.features.native import actions
else:
    actions = Deferred("pitap.features.native.actions")


@click.command("model")
@click.argument("model", default="")
@click.option("--on", multiple=True, metavar="FEATURE", help="Switch it on in MODEL's profile.")
@click.option("--off", multiple=True, metavar="FEATURE", help="Switch it off in MODEL's profile.")
@click.option("--unset", multiple=True, metavar="FEATURE", help="Leave it to the general setting.")
@json_option
def command(model: str, on: tuple[str], off: tuple[str], unset: tuple[str], as_json: bool) -> None:
    """Show which features apply to a model and why, or switch them.

    MODEL is PROVIDER/ID or ID, and may hold *. Without it, the latest session's model is shown.
    """
    features = {**dict.fromkeys(unset), **dict.fromkeys(on, True), **dict.fromkeys(off, False)}
    if features:
        Runner(as_json=as_json).show(actions.change, model=model, features=features)
    else:
        Runner(as_json=as_json).show(actions.show, model=model)


COMMANDS = {"config model": command}
