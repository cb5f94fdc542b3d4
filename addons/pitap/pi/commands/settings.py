"""`/openai-settings`: the settings in groups, and diagnostics."""

import json
import re
from collections.abc import Iterable

from pitap.app.actions import config, last, status
from pitap.app.actions.config import Setting
from pitap.app.tiers.names import tier_name
from pitap.pi.command import COMMANDS, command
from pitap.pi.commands.settings_labels import EVERYDAY, GROUPS, label
from pitap.pi.session import PickerRow, PiSession
from pitap.pi.traffic import Traffic
from pitap.settings.base import choices
from pitap.settings.layers import entries
from pitap.util.errors import PitapError, UsageError
from pitap.util.session_names import short_id
from pitap.util.text import plain

_DIAGNOSTICS = PickerRow(
    "diagnostics", "Diagnostics", "", "The daemon, logins, this session and its last request."
)
_RESET = "(back to the default)"
# Written by `pitap tier --for` and `pitap budget lift`.
_STATE = re.compile(r"^temporary\.|\.lift")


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
    """The everyday settings, then a row for each group."""
    chosen = None
    while True:
        listed = await _editable(pi)
        groups = _grouped(listed)
        rows = [_row(listed[name]) for name in EVERYDAY if name in listed]
        rows += [
            PickerRow(title, f"{title}…", "", f"{len(names)} settings.") for title, names in groups.items()
        ]
        chosen = await pi.pick("pitap settings", [*rows, _DIAGNOSTICS], chosen)
        if chosen is None:
            return
        if chosen == _DIAGNOSTICS.id:
            await _diagnose(pi)
            return
        if chosen in groups:
            await _browse_group(pi, chosen, groups[chosen])
        else:
            await _try_edit(pi, listed[chosen])


async def _browse_group(pi: PiSession, title: str, names: list[str]) -> None:
    chosen = None
    while True:
        listed = await _editable(pi)
        chosen = await pi.pick(f"pitap settings: {title}", [_row(listed[name]) for name in names], chosen)
        if chosen is None:
            return
        await _try_edit(pi, listed[chosen])


async def _editable(pi: PiSession) -> dict[str, Setting]:
    settings = (await config.listing(pi.call())).data
    return {setting.name: setting for setting in settings if _is_simple(setting)}


def _grouped(listed: dict[str, Setting]) -> dict[str, list[str]]:
    groups = {
        title: [name for name in listed if name.partition(".")[0] in tables]
        for title, tables in GROUPS.items()
    }
    filled = {title: names for title, names in groups.items() if names}
    return {**filled, "All settings": list(listed)}


def _row(setting: Setting) -> PickerRow:
    about = f"{setting.description} Its key is {setting.name}."
    if setting.source == "project":
        about += " Set by this project."
    return PickerRow(setting.name, label(setting.name), _shown(setting, setting.value), about)


async def _try_edit(pi: PiSession, setting: Setting) -> None:
    try:
        await _edit(pi, setting)
    except PitapError as error:
        pi.notify(str(error), "error")


async def _edit(pi: PiSession, setting: Setting) -> None:
    title = f"{label(setting.name)}: {_shown(setting, setting.value)}. {setting.description}"
    if setting.name == "pets.slug" and "pets" in COMMANDS:
        await COMMANDS["pets"].run(pi, "select")
    elif isinstance(setting.value, bool):
        await _change(pi, setting, json.dumps(not setting.value))
    elif setting.choices and not isinstance(setting.value, list):
        values = [*map(str, setting.choices), None]
        index = await pi.select(title, [*(_shown(setting, choice) for choice in setting.choices), _RESET])
        if index is not None:
            await _change(pi, setting, values[index])
    else:
        typed = await pi.input(f"{title}\nAn empty answer goes back to the default.")
        if typed is not None:
            await _change(pi, setting, typed.strip() or None)


async def _change(pi: PiSession, setting: Setting, value: str | None) -> None:
    # A change to the user's file would not show where the project's file has the last word.
    project = setting.source == "project"
    if value is None:
        await pi.show_action(config.unset, name=setting.name, project=project)
    else:
        await pi.show_action(config.set, value=value, name=setting.name, project=project)


async def _diagnose(pi: PiSession) -> None:
    parts = []
    for reply in (await status.show(pi.call()), await last.show(pi.call())):
        parts.append(await reply.text(pi.text_width, pi.color and pi.tui))
    cause = pi.part(Traffic).bypass
    route = f"bypasses pitap: {cause}" if cause else "goes through pitap"
    if pi.session.login is None:
        route = "is not one of OpenAI's"
    model = f"Session {short_id(pi.id)}: {pi.facts.provider}/{pi.facts.model} {route}."
    pi.show("\n\n".join([*parts, plain(f"{model}\nSettings: {pi.hub.paths.settings}")]))


def _is_simple(setting: Setting) -> bool:
    """Whether a menu can edit it. Tables are for an editor, and state is for the command that keeps it."""
    value = setting.value
    has_tables = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    return not (isinstance(value, dict) or has_tables or _STATE.search(setting.name))


def _shown(setting: Setting, value: object) -> str:
    if setting.name == "tier":
        return tier_name(str(value))
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "(none)"
    if isinstance(value, bool):
        return "on" if value else "off"
    if value in (None, ""):
        return "(not set)"
    return str(value)
