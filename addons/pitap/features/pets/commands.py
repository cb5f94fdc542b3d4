"""`pitap pets`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option
from pitap.store.paths import codex_home

if TYPE_CHECKING:
    from pitap.features.pets import actions
else:
    actions = Deferred("pitap.features.pets.actions")


@click.group("pets", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Codex pets for pi's footer. Lists them by default."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the pets in $CODEX_HOME/pets, with the reason for each broken one."""
    Runner(as_json=as_json).show(actions.show, home=codex_home())


@command.command()
@click.argument("name", default="")
@json_option
def wake(name: str, as_json: bool) -> None:
    """Show a pet in pi: the one named, or else the selected one, or else the first that is ready."""
    Runner(as_json=as_json).show(actions.wake, name=name, home=codex_home())


@command.command()
@json_option
def tuck(as_json: bool) -> None:
    """Hide the pet."""
    Runner(as_json=as_json).show(actions.tuck)


@command.command()
@click.argument("name")
@json_option
def select(name: str, as_json: bool) -> None:
    """Choose a pet without showing or hiding it."""
    Runner(as_json=as_json).show(actions.select, name=name, home=codex_home())


@command.command()
@click.argument("name", default="")
@click.option("--state", metavar="STATE", help="Play this animation only, such as waving.")
@click.option("--size", type=click.IntRange(4, 32), help="The width in cells; pets.size by default.")
@click.option("--loops", type=click.IntRange(1), default=1, help="How often to play each animation.")
def preview(name: str, state: str | None, size: int | None, loops: int) -> None:
    """Play a pet's animations here. Without a terminal, print the first frame of each."""
    from pitap.features.pets.preview import play

    play(name, state, size, loops)


COMMANDS = {"pets": command}
