"""Bringing over the settings of the pi extensions that pitap replaces."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.features.migration.plan import Item, changes
from pitap.features.migration.survey import Survey, survey
from pitap.util.render import facts

_MAX_LEFT = 40


@action
async def preview(call: Call, *, agent_dir: Path | None = None) -> Reply:
    home = agent_dir or call.identity.profile
    found = await survey(call, home)
    nothing = (
        [] if found.problems else [f"None of the extensions that pitap replaces has settings in {home}."]
    )
    return Reply(
        _data(found, False), lambda: Group(*_report(found) if found.items else nothing, *_notes(found))
    )


@action
async def apply(call: Call, *, agent_dir: Path | None = None) -> Reply:
    found = await survey(call, agent_dir or call.identity.profile)
    count = f"{len(found.taken)} setting{'s' * (len(found.taken) != 1)}"
    dearer = ", ".join(str(item.setting) for item in found.taken if item.cost)
    if found.taken:
        call.confirm(f"Import {count}?" + (f" Spending may rise through {dearer}." if dearer else ""))
    files = []
    # The user's own file goes first: it decides what a project's file may set.
    for project in (None, call.folder) if call.folder else (None,):
        if values := changes(found.items, in_project=project is not None):
            await call.hub.change_settings(values, project)
            files.append(call.hub.settings.layered(project).project_file or call.hub.paths.settings)
    done = f"Imported {count} into {' and '.join(map(str, files))}. The extensions' files are untouched."
    return Reply(
        _data(found, bool(files)), lambda: done if files else "Nothing to import.", int(bool(found.problems))
    )


def _data(found: Survey, imported: bool) -> dict[str, object]:
    return {
        "imported": imported,
        "items": found.items,
        "problems": found.problems,
        "still_loaded": [each.extension for each in found.still_loaded],
    }


def _report(found: Survey) -> Iterator[RenderableType]:
    for (extension, file), group in groupby(found.items, lambda item: (item.extension, item.file)):
        items = list(group)
        rows = [("take", _taking(item)) for item in items if item.verdict == "take"]
        left = [item for item in items if item.verdict == "leave"]
        rows += [
            ("leave", Text(f"{item.key[:80] or 'the file'}: {item.reason}")) for item in left[:_MAX_LEFT]
        ]
        if left[_MAX_LEFT:]:
            rows.append(("leave", Text(f"{len(left) - _MAX_LEFT} more, which --json lists")))
        if same := sum(item.verdict == "same" for item in items):
            rows.append(("same", Text(f"{same} that pitap has already", "dim")))
        yield Text.assemble((extension, "bold"), (f"  {file}", "dim"))
        yield Padding(facts(rows), (0, 0, 1, 2))


def _taking(item: Item) -> Text:
    line = Text.assemble(
        f"{item.key} → ", (f"{item.setting} = {json.dumps(item.value, ensure_ascii=False)}", "green")
    )
    if item.in_project:
        line.append(" (this project only)")
    return line.append(f"\nMay raise spending. {item.cost}", "yellow") if item.cost else line


def _notes(found: Survey) -> list[Text]:
    problems = [Text(f"{problem}. Nothing is taken from it.", "red") for problem in found.problems]
    return problems + [Text(each.warning, "yellow") for each in found.still_loaded]
