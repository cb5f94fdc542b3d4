"""The `pitap` command."""

import atexit
import gc
import importlib
import sys
from typing import Any

import click

import pitap
from pitap.core.errors import PitapError
from pitap.core.text import plain

_COMMANDS = "pitap.cli.commands"
# Collecting everything on the way out would take an eighth of a short command's time.
atexit.register(gc.freeze)


class Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        from pitap.core import plugins

        return plugins.names(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = f"{_COMMANDS}.{cmd_name}"
        try:
            return importlib.import_module(module).command if cmd_name.isalpha() else None
        except ModuleNotFoundError as error:
            if error.name != module:
                raise
            return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (PitapError, OSError) as error:
            click.echo(f"pitap: {plain(str(error))}", err=True)
            sys.exit(error.exit_code if isinstance(error, PitapError) else 1)


@click.group("pitap", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(pitap.__version__, prog_name="pitap")
def main() -> None:
    """A local proxy between the pi coding agent and OpenAI. Start with `pitap pi`."""
