"""`/openai-settings`: every setting in a searchable list, and diagnostics."""

import json
from collections.abc import Iterable
from typing import Any

from pitap.core.errors import PitapError, UsageError
from pitap.core.settings.base import choices
from pitap.core.settings.layers import entries
from pitap.core.text import plain
from pitap.pi.attached import Attached, Row
from pitap.pi.command import command
from pitap.pi.commands.pets import pets
from pitap.pi.traffic import Traffic

_DIAGNOSTICS = Row("diagnostics", "Diagnostics", "", "The daemon, logins, this session and its last request.")
_RESET = "(back to the default)"


def _complete(pi: Attached, typed: str) -> Iterable[str | tuple[str, str]]:
    yield _DIAGNOSTICS.id, _DIAGNOSTICS.description
    for entry in entries(pi.settings):
        if typed.lower().startswith(f"{entry.name} "):
            values = ["true", "false"] if isinstance(entry.value, bool) else choices(entry.field.annotation)
            yield from (f"{entry.name} {value}" for value in values)
        else:
            yield entry.name, entry.field.description or ""


@command("openai-settings", "Change pitap's settings, or see diagnostics", _complete)
async def settings(pi: Attached, text: str) -> None:
    name, _, value = text.partition(" ")
    if name.lower() == _DIAGNOSTICS.id:
        await _diagnose(pi)
    elif value:
        await _change(pi, await _data(pi, "config.get", name=name), value.strip())
    elif name:
        await _edit(pi, await _data(pi, "config.get", name=name))
    elif pi.tui:
        await _browse(pi)
    else:
        raise UsageError("Usage: /openai-settings diagnostics | NAME [VALUE]")


async def _browse(pi: Attached) -> None:
    name = None
    while True:
        listed = {row["name"]: row for row in await _data(pi, "config.listing") if _is_simple(row)}
        rows = [Row(name, name, _shown(row["value"]), _about(row)) for name, row in listed.items()]
        name = await pi.pick("pitap settings", [_DIAGNOSTICS, *rows], name)
        if name is None:
            return
        if name == _DIAGNOSTICS.id:
            await _diagnose(pi)
            return
        try:
            await _edit(pi, listed[name])
        except PitapError as error:
            pi.notify(str(error), "error")


async def _edit(pi: Attached, row: dict[str, Any]) -> None:
    title = f"{row['name']} is {_shown(row['value'])}. {row['description']}"
    if row["name"] == "pets.slug":
        await pets(pi, "select")
    elif isinstance(row["value"], bool):
        await _change(pi, row, json.dumps(not row["value"]))
    elif row["choices"] and not isinstance(row["value"], list):
        options = [*map(str, row["choices"]), _RESET]
        if (index := await pi.select(title, options)) is not None:
            await _change(pi, row, None if options[index] == _RESET else options[index])
    elif (typed := await pi.input(f"{title}\nAn empty answer goes back to the default.")) is not None:
        await _change(pi, row, typed.strip() or None)


async def _change(pi: Attached, row: dict[str, Any], value: str | None) -> None:
    # A change to the user's file would not show where the project's file has the last word.
    where = {"name": row["name"], "project": row["source"] == "project"}
    if value is None:
        await pi.show_action("config.unset", **where)
    else:
        await pi.show_action("config.set", value=value, **where)


async def _diagnose(pi: Attached) -> None:
    parts = []
    for name in ("status.show", "last.show"):
        reply = await pi.run(name)
        assert reply
        parts.append(await reply.text(pi.text_width, pi.color and pi.tui))
    cause = pi.part(Traffic).bypass
    route = f"bypasses pitap: {cause}" if cause else "goes through pitap"
    if pi.session.login is None:
        route = "is not one of OpenAI's"
    model = f"Session {pi.id[-8:]}: {pi.facts.provider}/{pi.facts.model} {route}."
    pi.show("\n\n".join([*parts, plain(f"{model}\nSettings: {pi.hub.paths.settings}")]))


async def _data(pi: Attached, action: str, /, **parameters: str) -> Any:
    reply = await pi.run(action, **parameters)
    assert reply
    return reply.data


def _is_simple(row: dict[str, Any]) -> bool:
    """Tables are for an editor, and `temporary` is the state behind `pitap tier --for`."""
    value = row["value"]
    has_tables = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    return not (isinstance(value, dict) or has_tables or row["name"].startswith("temporary."))


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "(none)"
    if isinstance(value, bool):
        return "on" if value else "off"
    return "(not set)" if value in (None, "") else str(value)


def _about(row: dict[str, Any]) -> str:
    return f"{row['description']}{' Set by this project.' if row['source'] == 'project' else ''}"
