"""The `pitap` command."""

import importlib
from typing import TYPE_CHECKING

import click

import pitap
from pitap.cli.actions import Deferred, Runner
from pitap.cli.groups import FeatureGroup

if TYPE_CHECKING:
    from pitap.app.actions import status
else:
    status = Deferred("pitap.app.actions.status")

_COMMANDS = (
    "completions",
    "config",
    "doctor",
    "env",
    "fast",
    "help",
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

# The order of `pitap --help`. A feature that is absent is simply not shown.
JOBS = {
    "Start": "pi run env install uninstall",
    "Speed and spending": "tier fast usage resets budget alerts",
    "Look back": "status sessions log stats top history",
    "Look inside a session": "why context diff last inspect export web",
    "Tools": "image search ask decide patch voice dictate pets mcp",
    "Set up and repair": "config doctor start stop restart serve service completions help",
}
_OTHER_JOB = "More"
_WHOLE_SENTENCE = 1000


class Commands(FeatureGroup):
    """The modules of `cli/commands`, and the features' commands."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_COMMANDS, *super().list_commands(ctx)])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return super().get_command(ctx, cmd_name)
        command: click.Command = importlib.import_module(f"pitap.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by job, each with its whole first sentence."""
        found = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        unlisted = {name: command for name, command in found.items() if command and not command.hidden}
        width = max(map(len, unlisted))
        for job, names in (*JOBS.items(), (_OTHER_JOB, " ".join(unlisted))):
            rows = [
                (name.ljust(width), unlisted.pop(name).get_short_help_str(_WHOLE_SENTENCE))
                for name in names.split()
                if name in unlisted
            ]
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)


@click.group(
    "pitap",
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(pitap.__version__, prog_name="pitap")
@click.pass_context
def main(context: click.Context) -> None:
    """A local proxy between the pi coding agent and OpenAI. Start with `pitap pi`."""
    if context.invoked_subcommand is None:
        Runner().show(status.overview)
