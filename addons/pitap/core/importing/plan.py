"""Decides, key by key, what an import takes and what it leaves."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from pitap.core.importing.convert import Leave
from pitap.core.importing.rules import COSTS, Rule, Source
from pitap.core.settings import Settings
from pitap.core.settings.layers import Entry, entries
from pitap.core.text import plain


@dataclass(frozen=True)
class Found:
    """An extension's part of a file."""

    source: Source
    path: Path
    in_project: bool
    content: object


@dataclass
class Item:
    extension: str
    file: Path
    in_project: bool
    key: str
    # `same`: pitap has this value already.
    verdict: Literal["take", "same", "leave"] = "take"
    setting: str | None = None
    value: object = None
    reason: str | None = None
    # Set when taking it may raise spending.
    cost: str | None = None

    def leave(self, reason: str) -> None:
        self.verdict, self.reason = "leave", reason


def plan(found: Sequence[Found], own: Settings, project: Mapping[str, object]) -> list[Item]:
    """`own` is the user's settings in pitap, and `project` the values that pitap's project file sets."""
    known = {entry.name: entry for entry in entries(own)}
    items = [item for each in found for item in _items(each)]
    values = {name: entry.value for name, entry in known.items()}
    chosen = {name for name, entry in known.items() if entry.is_set}
    _settle([item for item in items if not item.in_project], values, chosen)
    for item in _taken(items, in_project=False):
        assert item.setting
        if not _is_harmless(known[item.setting], item.value, values[item.setting]):
            item.cost = COSTS.get(item.setting)
        values[item.setting] = item.value

    _settle([item for item in items if item.in_project], {**values, **project}, project)
    for item in _taken(items, in_project=True):
        assert item.setting
        if not _is_harmless(known[item.setting], item.value, values[item.setting]):
            item.leave("a project's file may not set this; `pitap config set` sets it for all projects")
    return items


def changes(items: Sequence[Item], *, in_project: bool) -> dict[str, object]:
    return {item.setting: item.value for item in _taken(items, in_project=in_project) if item.setting}


def _taken(items: Sequence[Item], *, in_project: bool) -> list[Item]:
    return [item for item in items if item.verdict == "take" and item.in_project == in_project]


def _is_harmless(entry: Entry, value: object, present: object) -> bool:
    """What a repository may do to a setting cannot cost its user anything."""
    return entry.project_rule is not None and entry.project_rule.allows(value, present)


def _settle(items: list[Item], present: Mapping[str, object], chosen: Collection[str]) -> None:
    """Leave at most one item to take for each setting."""
    rivals: dict[str, list[Item]] = {}
    for item in items:
        if item.verdict == "take" and item.setting:
            rivals.setdefault(item.setting, []).append(item)
    for name, group in rivals.items():
        # A feature that was on in either extension was on. Otherwise a value beats a mere default.
        winner = min(group, key=lambda item: (item.value is not True, item.value == present[name]))
        for item in group:
            if item.value == present[name] and (name in chosen or winner.value == item.value):
                item.verdict = "same"
            elif name in chosen:
                item.leave(f"you have set {name} in pitap")
            elif item is not winner:
                item.leave(f"{winner.extension}'s {winner.key} decides {name}")


def _items(found: Found) -> Iterator[Item]:
    source = found.source
    rules = {key.lower(): rule for key, rule in source.rules.items()}
    leaves = list(_leaves(found.content, rules))
    values = {key.lower(): value for key, value in leaves}
    for key, value in leaves:
        item = Item(
            source.extension,
            found.path,
            found.in_project,
            plain(".".join(filter(None, (source.namespace, key)))),
        )
        try:
            rule = rules.get(key.lower())
            if rule is None:
                raise Leave("pitap has no such setting" if key else "it should be a JSON object")
            if reason := rule.moot(values):
                raise Leave(reason)
            item.setting, item.value = rule.target, _validated(rule.target, rule.convert(value))
        except Leave as reason:
            item.leave(str(reason))
        yield item


def _leaves(content: object, rules: Mapping[str, Rule], key: str = "") -> Iterator[tuple[str, object]]:
    """Only tables that the rules look into are opened, so the depth is theirs and not the file's."""
    opens = key.lower() not in rules and (
        not key or any(name.startswith(f"{key.lower()}.") for name in rules)
    )
    if not (opens and isinstance(content, dict)):
        yield key, content
        return
    for name, member in content.items():
        if name and name != "$schema" and member is not None:
            yield from _leaves(member, rules, f"{key}.{name}" if key else name)


def _validated(name: str, value: object) -> object:
    """`value` as the setting would hold it."""
    nested: Any = value
    for part in reversed(name.split(".")):
        nested = {part: nested}
    try:
        settings = Settings.model_validate(nested)
    except ValidationError as error:
        raise Leave(f"{name}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    return next(entry.value for entry in entries(settings) if entry.name == name)
