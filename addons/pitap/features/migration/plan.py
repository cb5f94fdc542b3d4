"""Decides, key by key, what an import takes and what it leaves."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from pitap.features.migration.convert import Instead, NotImportable, Rule, Values
from pitap.features.migration.profiles import profile_setting
from pitap.features.migration.rules import COSTS, Source
from pitap.settings import Settings
from pitap.settings.layers import Entry, entries
from pitap.util.text import plain


@dataclass(frozen=True)
class Found:
    """An extension's part of a file."""

    source: Source
    path: Path
    in_project: bool
    content: object


@dataclass
class Item:
    """One key of an extension's file, and what the import does with it."""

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
    # Whether the value is the extension's default, and not in its file.
    is_default: bool = False

    def leave(self, reason: str) -> None:
        self.verdict = "leave"
        self.reason = reason


def plan(found: Sequence[Found], own: Settings, project: Mapping[str, object]) -> list[Item]:
    """Decide on every key that was found.

    `own` is the user's settings in pitap, and `project` the values that pitap's project file sets.
    """
    known = {entry.name: entry for entry in entries(own)}
    items = _items(found, known)
    values = {name: _plain_value(entry) for name, entry in known.items()}
    in_profiles = {
        profile_setting(model.lower(), name): value
        for model, profile in own.native.profiles.items()
        for name, value in profile.model_dump(exclude_none=True).items()
    }
    values |= in_profiles
    chosen = {name for name, entry in known.items() if entry.is_set} | set(in_profiles)
    _resolve_conflicts([item for item in items if not item.in_project], values, chosen)
    for item in _taken(items, in_project=False):
        assert item.setting
        if item.setting not in known:
            # A setting of a model's profile.
            if item.value:
                item.cost = COSTS.get(item.setting.rpartition(".")[2])
        elif not _is_harmless(known[item.setting], item.value, values[item.setting]):
            item.cost = COSTS.get(item.setting)
        values[item.setting] = item.value

    _resolve_conflicts([item for item in items if item.in_project], {**values, **project}, project)
    for item in _taken(items, in_project=True):
        assert item.setting
        if not _is_harmless(known[item.setting], item.value, values[item.setting]):
            item.leave("a project's file may not set this; `pitap config set` sets it for all projects")
    return items


def changes(items: Sequence[Item], *, in_project: bool) -> dict[str, object]:
    """The settings to write to the user's file, or to the project's."""
    return {item.setting: item.value for item in _taken(items, in_project=in_project) if item.setting}


def _taken(items: Sequence[Item], *, in_project: bool) -> list[Item]:
    return [item for item in items if item.verdict == "take" and item.in_project == in_project]


def _is_harmless(entry: Entry, value: object, present: object) -> bool:
    """Whether a project could make this change. What a repository may do cannot cost its user anything."""
    return entry.project_rule is not None and entry.project_rule.allows(value, present)


def _resolve_conflicts(items: list[Item], present: Mapping[str, object], chosen: Collection[str]) -> None:
    """Leave at most one item to take for each setting."""
    rivals: dict[str, list[Item]] = {}
    for item in items:
        if item.verdict == "take" and item.setting:
            rivals.setdefault(item.setting, []).append(item)
    for name, group in rivals.items():
        winner = _strongest(group, present.get(name))
        for item in group:
            if item.value == present.get(name) and (name in chosen or winner.value == item.value):
                item.verdict = "same"
            elif name in chosen:
                item.leave(f"you have set {name} in pitap")
            elif item is not winner:
                item.leave(f"{winner.extension}'s {winner.key} decides {name}")


def _strongest(rivals: list[Item], present: object) -> Item:
    """The item that decides a setting.

    A feature that was on in any extension was on. Then a change beats pitap's present value, and a
    choice beats an extension's default. Between equals, the first counts.
    """

    def strength(item: Item) -> tuple[bool, bool, bool]:
        is_on = item.value is True or (item.setting, item.value) == ("tier", "fast")
        return is_on, item.value != present, not item.is_default

    return max(rivals, key=strength)


def _items(found: Sequence[Found], known: Collection[str]) -> list[Item]:
    """An item for each key, with its value converted or the reason why it stays behind."""
    # A rule may look at the extension's other values, from any of its files in the same scope.
    siblings: dict[tuple[str, bool], dict[str, object]] = {}
    for each in found:
        values = siblings.setdefault((each.source.extension, each.in_project), {})
        values |= {key.lower(): value for key, value, _ in _keys_of(each)}

    items = []
    for each in found:
        values = siblings[each.source.extension, each.in_project]
        stated = list(_stated(each, values, known))
        items += [*stated, *_defaults(each, values, stated)]
    return items


def _stated(found: Found, siblings: Values, known: Collection[str]) -> Iterator[Item]:
    """The items for the keys in one file."""
    for key, value, rule in _keys_of(found):
        full_key = plain(".".join(filter(None, (found.source.namespace, key))))
        item = Item(found.source.extension, found.path, found.in_project, full_key)
        if rule is None:
            item.leave("pitap has no such setting" if key else "it should be a JSON object")
        else:
            try:
                item.setting, item.value = _converted(rule, value, siblings, known)
            except NotImportable as reason:
                item.leave(str(reason))
        yield item


def _defaults(found: Found, siblings: Values, stated: list[Item]) -> Iterator[Item]:
    """The items for those of the extension's defaults that the user's own file leaves in force."""
    if found.in_project or not isinstance(found.content, dict):
        return
    overridden = {item.setting for item in stated}
    for key, setting, value in found.source.defaults(siblings):
        if setting not in overridden:
            yield Item(
                found.source.extension, found.path, False, key, "take", setting, value, is_default=True
            )


def _keys_of(found: Found) -> Iterator[tuple[str, object, Rule | None]]:
    """Each dotted key in an extension's part of a file, with its value and its rule."""
    content = found.content
    rules = found.source.rules
    if found.source.unfold:
        content, rules = found.source.unfold(content)
    rules = {key.lower(): rule for key, rule in rules.items()}
    tables = {key[:at] for key in rules for at, letter in enumerate(key) if letter == "."}
    # A rule for the empty key takes the whole content as one value.
    if "" not in rules:
        tables.add("")
    for key, value in _leaves(content, tables):
        yield key, value, rules.get(key.lower())


def _converted(rule: Rule, value: object, siblings: Values, known: Collection[str]) -> tuple[str, object]:
    """The setting that a key becomes, and its value."""
    reason = rule.ignored_because(siblings)
    if reason:
        raise NotImportable(reason)
    value = rule.convert(value)
    if isinstance(value, Instead):
        return value
    if rule.target in known:
        return rule.target, _validated(rule.target, value)
    return rule.target, value


def _leaves(content: object, tables: Collection[str], key: str = "") -> Iterator[tuple[str, object]]:
    """Each value by its dotted key.

    Only the `tables` that rules look into are opened, so the depth is theirs and not the file's.
    """
    if key.lower() not in tables or not isinstance(content, dict):
        yield key, content
        return
    for name, member in content.items():
        if name not in ("", "$schema") and member is not None:
            yield from _leaves(member, tables, f"{key}.{name}" if key else name)


def _plain_value(entry: Entry) -> object:
    value = to_jsonable_python(entry.value, exclude_none=True)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _validated(name: str, value: object) -> object:
    """`value` as the setting would hold it."""
    nested: Any = value
    for part in reversed(name.split(".")):
        nested = {part: nested}
    try:
        settings = Settings.model_validate(nested)
    except ValidationError as error:
        raise NotImportable(f"{name}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    return next(_plain_value(entry) for entry in entries(settings) if entry.name == name)
