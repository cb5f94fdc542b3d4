"""Bringing over the settings of the pi extensions that pitap replaces."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import msgspec
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.features.migration.plan import Item, changes
from pitap.features.migration.survey import Survey, survey
from pitap.util.render import facts
from pitap.util.text import counted

_MAX_LEFT = 40


class Import(msgspec.Struct):
    """What an import has done, or would do."""

    imported: bool
    items: list[Item]
    # Files that could not be read.
    problems: list[str]
    still_loaded: list[str]

    @classmethod
    def of(cls, found: Survey, *, imported: bool) -> Import:
        return cls(imported, found.items, found.problems, [each.extension for each in found.still_loaded])


@action
async def preview(call: Call, *, agent_dir: Path | None = None) -> Reply[Import]:
    home = agent_dir or call.identity.profile
    found = await survey(call, home)

    def view() -> RenderableType:
        parts = list(_report(found))
        if not found.items and not found.problems:
            parts.append(f"None of the extensions that pitap replaces has settings in {home}.")
        return Group(*parts, *_notes(found))

    return Reply(Import.of(found, imported=False), view)


@action
async def apply(call: Call, *, agent_dir: Path | None = None) -> Reply[Import]:
    found = await survey(call, agent_dir or call.identity.profile)
    exit_code = 1 if found.problems else 0
    if not found.taken:
        return Reply(Import.of(found, imported=False), lambda: "Nothing to import.", exit_code)

    count = counted(len(found.taken), "setting")
    question = f"Import {count}?"
    dearer = ", ".join(str(item.setting) for item in found.taken if item.cost)
    if dearer:
        question += f" Spending may rise through {dearer}."
    call.confirm(question)
    files = " and ".join(map(str, await _write(call, found.items)))
    done = f"Imported {count} into {files}. The extensions' files are untouched."
    return Reply(Import.of(found, imported=True), lambda: done, exit_code)


async def _write(call: Call, items: list[Item]) -> list[Path]:
    """Store what is taken, and return the files that changed."""
    hub = call.hub
    files = []
    # The user's own file goes first: it decides what a project's file may set.
    own = changes(items, in_project=False)
    if own:
        await hub.change_settings(own)
        files.append(hub.paths.settings)
    for_project = changes(items, in_project=True)
    if for_project:
        await hub.change_settings(for_project, call.project())
        files.append(hub.settings.layered(call.folder).project_file or hub.paths.settings)
    return files


def _report(found: Survey) -> Iterator[RenderableType]:
    for (extension, file), items in groupby(found.items, lambda item: (item.extension, item.file)):
        yield Text.assemble((extension, "bold"), (f"  {file}", "dim"))
        yield Padding(facts(_rows(list(items))), (0, 0, 1, 2))


def _rows(items: list[Item]) -> list[tuple[str, Text]]:
    rows = [("take", _taking(item)) for item in items if item.verdict == "take"]
    left = [item for item in items if item.verdict == "leave"]
    for item in left[:_MAX_LEFT]:
        rows.append(("leave", Text(f"{item.key[:80] or 'the file'}: {item.reason}")))
    if len(left) > _MAX_LEFT:
        rows.append(("leave", Text(f"{len(left) - _MAX_LEFT} more, which --json lists")))
    same = sum(item.verdict == "same" for item in items)
    if same:
        rows.append(("same", Text(f"{same} that pitap has already", "dim")))
    return rows


def _taking(item: Item) -> Text:
    line = Text(f"{item.key} → ")
    line.append(f"{item.setting} = {json.dumps(item.value, ensure_ascii=False)}", "green")
    if item.is_default:
        line.append(" (the extension's default)")
    if item.in_project:
        line.append(" (this project only)")
    if item.cost:
        line.append(f"\nMay raise spending. {item.cost}", "yellow")
    return line


def _notes(found: Survey) -> list[Text]:
    problems = [Text(f"{problem}. Nothing is taken from it.", "red") for problem in found.problems]
    return problems + [Text(each.warning, "yellow") for each in found.still_loaded]
