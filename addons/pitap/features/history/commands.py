"""`pitap history`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pitap.cli.options import json_option
from pitap.util.text import counted, one_line

if TYPE_CHECKING:
    import sqlite3

    from pitap.features.history.importer import Outcome


@click.group("history")
def history() -> None:
    """Add earlier turns from pi's and Codex CLI's own files."""


@history.command("import")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@json_option
def import_command(paths: tuple[Path, ...], as_json: bool) -> None:
    """Read session files into the ledger, for `stats`, `sessions` and `log`.

    It takes tokens, costs, times and names, and no text of any message. Run it again at any time: it reads
    only what is new, and counts no turn twice. PATHS are files or folders to read in place of the usual ones.
    """
    # This runs here and not in the daemon, whose streams it would slow.
    import msgspec

    from pitap.cli import actions, control
    from pitap.features.history import locations
    from pitap.features.history.importer import Importer
    from pitap.store.ledger import Ledger
    from pitap.store.paths import Paths
    from pitap.store.settings import SettingsStore

    own_paths = Paths.from_environment()
    settings = SettingsStore(own_paths).get()

    def run(db: sqlite3.Connection) -> Outcome:
        importer = Importer(db, settings, list(paths) or locations.usual_folders())
        size = sum(importer.work.values())
        label = f"Reading {_files(len(importer.work))}"
        with click.progressbar(length=size, label=label, file=sys.stderr, hidden=not size) as progress:
            return importer.run(progress.update)

    outcome = Ledger(own_paths.ledger, control.warn).read_now(run)
    if as_json:
        actions.print_json(msgspec.to_builtins(outcome))
    else:
        click.echo("\n".join(_report(outcome)))


def _files(count: int) -> str:
    return counted(count, "session file")


def _report(outcome: Outcome) -> list[str]:
    problems = [f"Could not read {one_line(each.path)}: {each.reason}." for each in outcome.unreadable]
    if not outcome.files:
        places = ", ".join(map(one_line, outcome.places))
        return [*problems, f"There are no session files in {places}. You can name another folder."]
    lines = [f"Nothing is new in {_files(outcome.files)}."]
    if outcome.imported:
        lines = [f"Imported {counted(outcome.imported, 'turn')} from {_files(outcome.files_read)}."]
    if outcome.other_providers:
        lines.append(f"Other providers than OpenAI had {outcome.other_providers:,} of them.")
    if outcome.seen_by_pitap:
        lines.append(f"Left out {counted(outcome.seen_by_pitap, 'turn')} that pitap had recorded itself.")
    if outcome.copies:
        lines.append(f"Left out {counted(outcome.copies, 'copy', 'copies')}, as forks hold.")
    lines += problems
    if outcome.imported:
        lines.append("See them with `pitap stats --by month` or `pitap sessions`.")
    return lines


COMMANDS = {"history": history}
