"""The `pitap` command."""

import importlib

import click

import pitap
from pitap.cli.groups import FeatureGroup

_COMMANDS = (
    "completions",
    "config",
    "doctor",
    "env",
    "fast",
    "install",
    "last",
    "pi",
    "restart",
    "run",
    "serve",
    "service",
    "start",
    "status",
    "stop",
    "tier",
    "uninstall",
)


class Commands(FeatureGroup):
    """The modules of `cli/commands`, and the features' commands."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_COMMANDS, *super().list_commands(ctx)])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return super().get_command(ctx, cmd_name)
        command: click.Command = importlib.import_module(f"pitap.cli.commands.{cmd_name}").command
        return command


@click.group("pitap", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(pitap.__version__, prog_name="pitap")
def main() -> None:
    """A local proxy between the pi coding agent and OpenAI. Start with `pitap pi`."""
