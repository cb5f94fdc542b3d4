import click

from pitap.cli.actions import show
from pitap.cli.options import json_option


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
        show("profile.change", model=model, features=features, as_json=as_json)
    else:
        show("profile.show", model=model, as_json=as_json)
