"""Parses a settings file, and lays a project's settings over the user's own."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from pitap.core.errors import SettingsError
from pitap.core.settings import Settings
from pitap.core.settings.base import ProjectRule, Section

Key = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """One setting and its value."""

    key: Key
    value: Any
    field: FieldInfo
    is_set: bool

    @property
    def name(self) -> str:
        return ".".join(self.key)

    @property
    def project_rule(self) -> ProjectRule | None:
        return next((rule for rule in self.field.metadata if isinstance(rule, ProjectRule)), None)


def parse(text: str, source: str) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        last_line = f"at line {len(text.splitlines())}"
        raise SettingsError(f"{source}: {str(error).replace('at end of document', last_line)}") from None
    except RecursionError:
        raise SettingsError(f"{source}: values are nested too deeply") from None
    except ValidationError as error:
        first = error.errors()[0]
        key = tuple(part for part in first["loc"] if isinstance(part, str))
        message = f"{'.'.join(key)}: {first['msg'].removeprefix('Value error, ')}"
        raise SettingsError(f"{source}: {message} (at line {_line_of(key, text)})") from None


def _line_of(key: Key, text: str) -> int:
    """Find each part of the key after the one before it; tomllib keeps no positions."""
    position = 0
    for part in key:
        pattern = rf"""^[^#\n]*?(?<![\w-]){re.escape(part)}["']?\s*[=.\]]"""
        if found := re.compile(pattern, re.IGNORECASE | re.MULTILINE).search(text, position):
            position = found.start()
    return text.count("\n", 0, position) + 1


def entries(section: Section, prefix: Key = ()) -> Iterator[Entry]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Section):
            yield from entries(value, (*prefix, name))
        else:
            yield Entry((*prefix, name), value, field, name in section.model_fields_set)


def unknown_keys(value: object, prefix: Key = ()) -> Iterator[str]:
    if isinstance(value, Section):
        yield from (".".join((*prefix, name)) for name in value.model_extra or ())
        value = {name: getattr(value, name) for name in type(value).model_fields}
    if isinstance(value, dict):
        for name, member in value.items():
            yield from unknown_keys(member, (*prefix, name))


def overlay(own: Settings, project: Settings) -> tuple[Settings, list[str], list[str]]:
    """The settings in force, then the names taken from the project and the names refused."""
    merged, taken, refused = own, [], []
    for mine, theirs in zip(entries(own), entries(project), strict=True):
        if not theirs.is_set:
            continue
        rule = theirs.project_rule
        if rule and rule.allows(theirs.value, mine.value):
            merged = _replaced(merged, theirs.key, theirs.value)
            taken.append(theirs.name)
        elif theirs.value != mine.value:
            refused.append(theirs.name)
    return merged, taken, refused


def _replaced[S: Section](section: S, key: Key, value: object) -> S:
    name, *rest = key
    member = _replaced(getattr(section, name), tuple(rest), value) if rest else value
    return section.model_copy(update={name: member})
