"""The `pitap` command."""

import importlib

import click

import pitap

_COMMANDS = "pitap.cli.commands"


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


@click.group("pitap", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(pitap.__version__, prog_name="pitap")
def main() -> None:
    """A local proxy between the pi coding agent and OpenAI. Start with `pitap pi`."""
