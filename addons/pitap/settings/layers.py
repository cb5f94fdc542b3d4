"""Lists the settings one by one, and lays a project's over the user's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from pitap.settings import Settings
from pitap.settings.base import ProjectRule, Section

Key = tuple[str, ...]

NOT_FOR_PROJECTS = "a project's settings cannot raise spending or change routing, trust or records"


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


class Overlay(NamedTuple):
    """The settings in force in a project, with the names that were taken from its file or refused."""

    settings: Settings
    taken: list[str]
    refused: list[str]


def overlaps(one: Key, other: Key) -> bool:
    """Whether two keys are the same, or one lies within the other."""
    return all(mine.lower() == theirs.lower() for mine, theirs in zip(one, other, strict=False))


def entries(section: Section, prefix: Key = ()) -> Iterator[Entry]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Section):
            yield from entries(value, (*prefix, name))
        else:
            yield Entry((*prefix, name), value, field, name in section.model_fields_set)


def overlay(own: Settings, project: Settings) -> Overlay:
    merged = own
    taken = []
    refused = []
    for mine, theirs in zip(entries(own), entries(project), strict=True):
        if not theirs.is_set:
            continue
        rule = theirs.project_rule
        if rule and rule.allows(theirs.value, mine.value):
            merged = _replaced(merged, theirs.key, theirs.value)
            taken.append(theirs.name)
        elif theirs.value != mine.value:
            refused.append(theirs.name)
    return Overlay(merged, taken, refused)


def _replaced[S: Section](section: S, key: Key, value: object) -> S:
    name = key[0]
    if len(key) > 1:
        value = _replaced(getattr(section, name), key[1:], value)
    return section.model_copy(update={name: value})
