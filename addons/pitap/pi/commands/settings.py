"""`/openai-settings`: every setting in a searchable list, and diagnostics."""

import json
from collections.abc import Iterable
from typing import Any

from pitap.app.actions import config, last, status
from pitap.pi.command import COMMANDS, command
from pitap.pi.session import PiSession, Row
from pitap.pi.traffic import Traffic
from pitap.settings.base import choices
from pitap.settings.layers import entries
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain

_DIAGNOSTICS = Row("diagnostics", "Diagnostics", "", "The daemon, logins, this session and its last request.")
_RESET = "(back to the default)"


def _complete(pi: PiSession, typed: str) -> Iterable[str | tuple[str, str]]:
    yield _DIAGNOSTICS.id, _DIAGNOSTICS.description
    for entry in entries(pi.settings):
        if typed.lower().startswith(f"{entry.name} "):
            values = ["true", "false"] if isinstance(entry.value, bool) else choices(entry.field.annotation)
            yield from (f"{entry.name} {value}" for value in values)
        else:
            yield entry.name, entry.field.description or ""


@command("openai-settings", "Change pitap's settings, or see diagnostics", _complete)
async def settings(pi: PiSession, text: str) -> None:
    name, _, value = text.partition(" ")
    if name.lower() == _DIAGNOSTICS.id:
        await _diagnose(pi)
    elif value:
        await _change(pi, (await config.get(pi.call(), name=name)).data, value.strip())
    elif name:
        await _edit(pi, (await config.get(pi.call(), name=name)).data)
    elif pi.tui:
        await _browse(pi)
    else:
        raise UsageError("Usage: /openai-settings diagnostics | NAME [VALUE]")


async def _browse(pi: PiSession) -> None:
    name = None
    while True:
        listed = {row["name"]: row for row in (await config.listing(pi.call())).data if _is_simple(row)}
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


async def _edit(pi: PiSession, row: dict[str, Any]) -> None:
    title = f"{row['name']} is {_shown(row['value'])}. {row['description']}"
    if row["name"] == "pets.slug" and "pets" in COMMANDS:
        await COMMANDS["pets"].run(pi, "select")
    elif isinstance(row["value"], bool):
        await _change(pi, row, json.dumps(not row["value"]))
    elif row["choices"] and not isinstance(row["value"], list):
        options = [*map(str, row["choices"]), _RESET]
        if (index := await pi.select(title, options)) is not None:
            await _change(pi, row, None if options[index] == _RESET else options[index])
    elif (typed := await pi.input(f"{title}\nAn empty answer goes back to the default.")) is not None:
        await _change(pi, row, typed.strip() or None)


async def _change(pi: PiSession, row: dict[str, Any], value: str | None) -> None:
    # A change to the user's file would not show where the project's file has the last word.
    project = row["source"] == "project"
    if value is None:
        await pi.show_action(config.unset, name=row["name"], project=project)
    else:
        await pi.show_action(config.set, value=value, name=row["name"], project=project)


async def _diagnose(pi: PiSession) -> None:
    parts = []
    for reply in (await status.show(pi.call()), await last.show(pi.call())):
        parts.append(await reply.text(pi.text_width, pi.color and pi.tui))
    cause = pi.part(Traffic).bypass
    route = f"bypasses pitap: {cause}" if cause else "goes through pitap"
    if pi.session.login is None:
        route = "is not one of OpenAI's"
    model = f"Session {pi.id[-8:]}: {pi.facts.provider}/{pi.facts.model} {route}."
    pi.show("\n\n".join([*parts, plain(f"{model}\nSettings: {pi.hub.paths.settings}")]))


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
