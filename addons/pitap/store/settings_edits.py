"""Changes the text of a settings file, and keeps its comments, other keys and line endings."""

from collections.abc import Mapping, MutableMapping
from typing import Any

from pitap.settings.layers import Key, overlaps
from pitap.settings.parsing import Parsed, Unparsable, load_toml, parse
from pitap.settings.spelling import unknown_keys
from pitap.util.errors import SettingsError, UsageError

# Values by dotted name. None removes one.
type Changes = Mapping[str, object]


def split_name(name: str) -> Key:
    """The parts of a dotted TOML key, such as `models."gpt-5.5".tiers`."""
    try:
        level: Any = load_toml(f"{name} = 0", name)
    except Unparsable:
        raise UsageError(f"{name!r} is not a setting's name. `pitap config` lists them.") from None
    parts = []
    while isinstance(level, dict) and level:
        part, level = next(iter(level.items()))
        parts.append(part)
    return tuple(parts)


def edit(text: str, changes: Changes, source: str) -> str:
    import tomlkit

    # tomlkit has no limits of its own.
    load_toml(text, source)
    try:
        document = tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise Unparsable(f"{source}: {error}", text) from None
    for name, value in changes.items():
        _assign(document, split_name(name), value)
    edited = tomlkit.dumps(document)
    if "\r\n" in text:
        return edited.replace("\r\n", "\n").replace("\n", "\r\n")
    return edited


def check_edit(edited: str, changes: Changes, source: str) -> Parsed:
    """Parse an edited text, and refuse it for a mistake in what was written. Older mistakes may stay."""
    parsed = parse(edited, f"Nothing was changed in {source}")
    written = [split_name(name) for name, value in changes.items() if value is not None]
    for unknown in unknown_keys(parsed.settings):
        if any(overlaps(key, unknown.key) for key in written):
            quoting = "A name with a dot needs quotes: 'models.\"gpt-5.5\".tiers'."
            raise UsageError(f"{unknown.describe()} {quoting}")
    for problem in parsed.problems:
        if problem.key and any(overlaps(key, problem.key) for key in written):
            raise SettingsError(problem.message)
    return parsed


def _assign(table: MutableMapping[str, Any], key: Key, value: object) -> None:
    name = next((present for present in table if present.lower() == key[0].lower()), key[0])
    if len(key) == 1:
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    elif isinstance(table.get(name), MutableMapping):
        _assign(table[name], key[1:], value)
    elif value is not None:
        if name in table:
            raise UsageError(f"{name} holds a value, not a table of settings.")
        for part in reversed(key[1:]):
            value = {part: value}
        table[name] = value
