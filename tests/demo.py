"""A tour of pitap with the real pi, in a scratch home, with the stand-in playing OpenAI."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from tests.standin import Reply, StandIn, Usage, reasoning, tool_call
from tests.support.client import MODEL
from tests.support.world import PITAP, World

# Seconds between events. The stand-in's speeds are invented, like all of its figures.
PACE = {"priority": 0.015, None: 0.03}
TERMINAL_VARIABLES = ("TERM", "TERM_PROGRAM", "COLORTERM", "NO_COLOR", "TZ")


def respond(turn):
    tier = turn.body.get("service_tier")
    size = len(str(turn.full_input)) // 4
    options = {"pace": PACE.get(tier, PACE[None]), "usage": Usage(size, output=40, cached=size * 3 // 4)}
    turn.standin.limits.primary.used_percent = min(99, turn.standin.limits.primary.used_percent + 1)
    if "files" in turn.prompt and turn.full_input[-1].get("role") == "user":
        return Reply(reasoning("I will list the folder."), tool_call("bash", {"command": "ls"}), **options)
    seen = f'with service_tier "{tier}"' if tier else "with no service_tier"
    return Reply(
        f"This is the stand-in for OpenAI. Your request reached me over {turn.transport}, {seen}.", **options
    )


class Tour:
    def __init__(self, world):
        self.world = world

    def explain(self, text):
        click.secho(f"\n# {text}", fg="cyan")

    def pitap(self, *arguments):
        click.secho(f"$ pitap {shlex.join(arguments)}", bold=True)
        stdin = None if arguments == ("pi",) else subprocess.DEVNULL
        if subprocess.call([PITAP, *arguments], env=self.world.env, cwd=self.world.project, stdin=stdin):
            raise click.ClickException(f"`pitap {arguments[0]}` failed.")

    def run(self):
        self.explain("The real pi, through pitap. The tier starts as off, so the request goes untouched.")
        self.pitap("pi", "-p", "Hello")
        self.explain("Switch to Fast. It applies to the next request of every pi, with no restart.")
        self.pitap("tier", "fast")
        self.pitap("pi", "-p", "Which files are here?")
        tiers = [turn.body.get("service_tier") for turn in self.world.standin.turns]
        if tiers != [None, "priority", "priority"]:
            raise click.ClickException(f"The stand-in received the tiers {tiers}.")
        self.explain("Every turn is in the ledger. The second prompt took two, since pi ran a tool.")
        self.pitap("log")
        self.explain("What pitap changed in the last request.")
        self.pitap("last")
        self.explain("The daemon, the tier and the quota that the service reported.")
        self.pitap("status")

    def explore(self):
        web = self.world.spawn(PITAP, "web", "--no-open")
        address = re.search(r"http://\S+", web.stdout.readline())[0]
        self.explain(f"While the demo runs, mitmweb (`pitap web`) shows these turns at\n  {address}")
        if click.confirm("\nOpen pi itself? Try /fast, then a prompt; Ctrl+D leaves.", default=True):
            self.pitap("pi")


@click.command(help=__doc__)
def main():
    with contextlib.ExitStack() as stack:
        standin = stack.enter_context(StandIn())
        standin.responder = respond
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pitap-demo-"))
        world = stack.enter_context(World(Path(folder), standin))
        del world.env["TZ"]
        world.env |= {name: value for name, value in os.environ.items() if name in TERMINAL_VARIABLES}
        world.pi_settings(defaultProvider="openai-codex", defaultModel=MODEL)
        (world.project / "hello.py").write_text('print("hello")\n')
        tour = Tour(world)
        tour.run()
        if sys.stdin.isatty() and sys.stdout.isatty():
            tour.explore()


if __name__ == "__main__":
    main(prog_name="scripts/demo")
