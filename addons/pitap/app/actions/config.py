"""Listing, reading and changing settings."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic_core import to_jsonable_python
from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.app.actions.tier import confirm_price
from pitap.settings import Settings
from pitap.settings.base import choices
from pitap.settings.layers import Entry, entries, overlaps
from pitap.settings.parsing import Unparsable, load_toml
from pitap.settings.spelling import UnknownKey
from pitap.store.settings import Layered
from pitap.store.settings_edits import split_name
from pitap.util.errors import UsageError
from pitap.util.render import table

type Source = Literal["default", "global", "project"]

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass
class Setting:
    """A setting's value here, as JSON, and where it comes from."""

    name: str
    value: Any
    source: Source = "default"
    description: str = ""
    choices: list[Any] = field(default_factory=list)

    @property
    def written(self) -> str:
        return json.dumps(self.value, ensure_ascii=False)


@action
async def listing(call: Call, *, prefix: str = "") -> Reply[list[Setting]]:
    layered = call.hub.settings.layered(call.folder)
    rows = [row for row in _rows(call) if row.name.startswith(prefix.lower())]
    if not rows:
        raise UsageError(f"No setting starts with {prefix!r}.")

    def view() -> RenderableType:
        listed = table("Setting", "Value", "Source")
        for row in rows:
            style = "dim" if row.source == "default" else "bold"
            listed.add_row(row.name, Text(row.written), Text(row.source, style))
        notes = [Text(f"global: {call.hub.paths.settings}", "dim")]
        if layered.project_file:
            notes.append(Text(f"project: {layered.project_file}", "dim"))
        notes += [Text(problem, "yellow") for problem in layered.problems]
        return Group(listed, "", *notes)

    return Reply(rows, view, has_settings_problems=True)


@action
async def get(call: Call, *, name: str) -> Reply[Setting]:
    row = _row(call, name)
    return Reply(row, lambda: row.value if isinstance(row.value, str) else row.written)


@action
async def set(call: Call, *, name: str, value: str, project: bool = False) -> Reply[Setting]:
    entry, rest = _find(name)
    parsed = _parse(value, _within(entry.field.annotation, rest))
    if entry.key[-1] == "tier":
        confirm_price(call, value.strip().strip("\"'").lower())
    return await _change(call, name, parsed, project)


@action
async def unset(call: Call, *, name: str, project: bool = False) -> Reply[Setting]:
    if _is_misspelled_in_a_file(call, name):
        await call.hub.change_settings({name: None}, _project(call, project))
        return Reply(Setting(name, None), lambda: f"Removed {name}.")
    return await _change(call, name, None, project)


def _is_misspelled_in_a_file(call: Call, name: str) -> bool:
    key = split_name(name)
    layered = call.hub.settings.layered(call.folder)
    is_setting = any(overlaps(key, entry.key) for entry in entries(layered.settings))
    return not is_setting and any(mistake.key == key for mistake in layered.mistakes)


def _project(call: Call, wanted: bool) -> Path | None:
    return call.project() if wanted else None


async def _change(call: Call, name: str, value: object, project: bool) -> Reply[Setting]:
    entry, rest = _find(name)
    changes = {name if rest else entry.name: value}
    if entry.name == "tier" and not project:
        # As `pitap tier` does: a timed tier would otherwise go on in spite of the new one.
        changes["temporary"] = None
    await call.hub.change_settings(changes, _project(call, project))
    row = _row(call, name)
    return Reply(row, lambda: f"{row.name} = {row.written} ({row.source})")


def _rows(call: Call) -> list[Setting]:
    layered = call.hub.settings.layered(call.folder)
    return [
        Setting(
            entry.name,
            to_jsonable_python(entry.value, exclude_none=True),
            _source(entry, layered),
            entry.field.description or "",
            choices(entry.field.annotation),
        )
        for entry in entries(layered.settings)
    ]


def _source(entry: Entry, layered: Layered) -> Source:
    if entry.name in layered.from_project:
        return "project"
    if entry.is_set:
        return "global"
    return "default"


def _row(call: Call, name: str) -> Setting:
    entry, rest = _find(name)
    row = next(row for row in _rows(call) if row.name == entry.name)
    for part in rest:
        within = row.value
        row.name = name
        row.value = within.get(part) if isinstance(within, dict) else None
    return row


def _find(name: str) -> tuple[Entry, tuple[str, ...]]:
    """The setting that a name is or lies within, and the rest of the name."""
    key = split_name(name)
    known = list(entries(Settings()))
    for entry in known:
        head = key[: len(entry.key)]
        rest = key[len(entry.key) :]
        if tuple(map(str.lower, head)) == entry.key and (not rest or isinstance(entry.value, dict)):
            return entry, rest
    if any(entry.key[0] == name.lower() for entry in known):
        raise UsageError(f"{name} is a group of settings. `pitap config list {name}` shows them.")
    raise UsageError(UnknownKey(key).describe())


def _within(annotation: Any, rest: tuple[str, ...]) -> Any:
    """The type of what lies at `rest` inside a table of this type, or None if that is unknown."""
    if not rest:
        return annotation
    for kind in (annotation, *get_args(annotation)):
        if get_origin(kind) is dict:
            return _within(get_args(kind)[1], rest[1:])
        declared = getattr(kind, "model_fields", {}).get(rest[0].lower())
        if declared:
            return _within(declared.annotation, rest[1:])
    return None


def _parse(value: str, annotation: Any) -> object:
    kinds = (annotation, *get_args(annotation))
    if any(get_origin(kind) is list for kind in kinds) and not value.lstrip().startswith("["):
        return [item.strip() for item in value.split(",") if item.strip()]
    if bool in kinds:
        return _FLAGS.get(value.lower(), value)
    if (str in kinds or choices(annotation)) and not value.startswith(('"', "[", "{")):
        return value
    try:
        return load_toml(f"value = {value}", "the value")["value"]
    except Unparsable:
        return value
