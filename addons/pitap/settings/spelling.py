"""Finds the keys of a file that are not settings, and the settings that were probably meant."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

from pitap.settings import Settings
from pitap.settings.base import Section
from pitap.settings.layers import Key, entries


@dataclass(frozen=True)
class UnknownKey:
    """A key that is not a setting, with the names that its table does have."""

    key: Key
    siblings: tuple[str, ...] = ()

    def nearest(self) -> list[Key]:
        """What it may stand for: the same name in another table, or else the closest name."""
        table = self.key[:-1]
        name = self.key[-1].lower().replace("-", "_")
        if name in self.siblings:
            return [(*table, name)]
        if misplaced := [key for key in _known_keys() if key[-1] == name]:
            return misplaced
        if close := get_close_matches(name, self.siblings, 1):
            return [(*table, close[0])]
        dotted = {".".join(key): key for key in _known_keys()}
        return [dotted[found] for found in get_close_matches(".".join((*table, name)), dotted, 1, 0.7)]

    def describe(self) -> str:
        names = [".".join(key) for key in self.nearest()[:2]]
        advice = "`pitap config` lists them."
        if names:
            advice = f"Did you mean {' or '.join(names)}?"
        return f"{'.'.join(self.key)} is not a setting. {advice}"


def unknown_keys(value: object, prefix: Key = ()) -> Iterator[UnknownKey]:
    if isinstance(value, Section):
        names = tuple(type(value).model_fields)
        for extra in value.model_extra or ():
            yield UnknownKey((*prefix, extra), names)
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, dict):
        for name, member in value.items():
            yield from unknown_keys(member, (*prefix, name))


@cache
def _known_keys() -> list[Key]:
    """Every setting, and every table that holds one."""
    keys = [entry.key for entry in entries(Settings())]
    return list(dict.fromkeys(key[: end + 1] for key in keys for end in range(len(key))))
