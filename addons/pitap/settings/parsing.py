"""Parses a settings file so that a mistake costs only the value that it is in."""

import re
import tomllib
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from pitap.settings import Settings
from pitap.settings.bounds import find_excess
from pitap.settings.layers import Key, overlaps
from pitap.settings.spelling import UnknownKey, unknown_keys
from pitap.util.errors import SettingsError

type Table = dict[str, Any]

MAX_MISTAKES = 100
_FIRST_WORD = re.compile(r"""[\s\["']*(\w*)""")


@dataclass(frozen=True)
class Problem:
    """Something wrong in a settings file."""

    message: str
    # The settings, or tables of them, that may not be as the user meant.
    doubts: tuple[Key, ...] = ()
    # The key that is at fault, if it is a single one.
    key: Key | None = None

    def affects(self, key: Key) -> bool:
        return any(overlaps(key, doubted) for doubted in self.doubts)


@dataclass(frozen=True)
class Parsed:
    """The usable part of a file, and what is wrong with the rest."""

    settings: Settings
    values: Table
    problems: list[Problem]


@dataclass(frozen=True)
class _Refusal:
    place: Key
    reason: str


class Unparsable(SettingsError):
    """No value can be taken from a file."""

    def __init__(self, message: str, text: str, line: int | None = None) -> None:
        super().__init__(f"{message} (at line {line})" if line else message)
        lines = text.split("\n")
        # The top-level names in the whole file, and those that the faulty line lies under.
        self.mentioned = _first_words(lines)
        self.at_fault = self.mentioned
        if line:
            headers = [earlier for earlier in lines[:line] if earlier.lstrip().startswith("[")]
            self.at_fault = _first_words(headers[-1:] + lines[line - 1 : line])


def _first_words(lines: list[str]) -> tuple[Key, ...]:
    words = {found[1].lower() for found in map(_FIRST_WORD.match, lines) if found}
    return tuple((name,) for name in Settings.model_fields if name in words)


def decode(content: bytes, source: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        readable = content.decode("utf-8-sig", errors="replace")
        raise Unparsable(f"{source}: save this file as UTF-8", readable, line) from None


def load_toml(text: str, source: str) -> Table:
    if excess := find_excess(text):
        raise Unparsable(f"{source}: {excess.reason}", text, excess.line)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = min(error.lineno, text.rstrip().count("\n") + 1)
        raise Unparsable(f"{source}: {error.msg}", text, line) from None


def parse(text: str, source: str, last_good: Parsed | None = None) -> Parsed:
    """Read a file's text. A bad value gives way to its last good one, or else to its default."""
    values = load_toml(text, source)
    mistakes: dict[Key, _Refusal] = {}
    while True:
        try:
            settings = Settings.model_validate(values)
            break
        except ValidationError as error:
            _check_count(len(mistakes) + error.error_count(), text, source)
            for key, refusal in _bad_values(error, values).items():
                earlier = None
                if last_good and key not in mistakes:
                    earlier = _value_at(last_good.values, key)
                _replace(values, key, earlier)
                mistakes.setdefault(key, refusal)
    unknown = list(unknown_keys(settings))
    _check_count(len(mistakes) + len(unknown), text, source)
    problems = [_bad_value(key, refusal, text, source) for key, refusal in mistakes.items()]
    problems += [_misspelling(each, source) for each in unknown]
    return Parsed(settings, values, problems)


def _check_count(mistakes: int, text: str, source: str) -> None:
    if mistakes > MAX_MISTAKES:
        raise Unparsable(f"{source}: more than {MAX_MISTAKES} keys or values are wrong", text)


def _bad_values(error: ValidationError, values: Table) -> dict[Key, _Refusal]:
    """The values that are refused. A list, or a table that lacks a key, is one value."""
    refusals: dict[Key, _Refusal] = {}
    for detail in error.errors():
        place = tuple(part for part in detail["loc"] if isinstance(part, str))
        key = place
        while _value_at(values, key) is None:
            key = key[:-1]
        refusals.setdefault(key, _Refusal(place, detail["msg"].removeprefix("Value error, ")))
    return refusals


def _spellings(table: Table, name: str) -> list[str]:
    return [written for written in table if written.lower() == name.lower()]


def _value_at(value: object, key: Key) -> object:
    if not key:
        return value
    if not isinstance(value, dict):
        return None
    found = (_value_at(value[name], key[1:]) for name in _spellings(value, key[0]))
    return next((member for member in found if member is not None), None)


def _replace(table: object, key: Key, value: object) -> None:
    """Replace what is at a key, or with None remove it."""
    if not isinstance(table, dict):
        return
    for name in _spellings(table, key[0]):
        if len(key) > 1:
            _replace(table[name], key[1:], value)
        elif value is None:
            del table[name]
        else:
            table[name] = value


def _bad_value(key: Key, refusal: _Refusal, text: str, source: str) -> Problem:
    line = _line_of(refusal.place, text)
    return Problem(f"{source}: {'.'.join(refusal.place)}: {refusal.reason} (at line {line}).", (key,), key)


def _misspelling(unknown: UnknownKey, source: str) -> Problem:
    doubts = unknown.nearest()
    if table := unknown.key[:-1]:
        doubts.append(table)
    return Problem(f"{source}: {unknown.describe()}", tuple(doubts), unknown.key)


def _line_of(key: Key, text: str) -> int:
    """Find each part of the key after the one before it; tomllib keeps no positions."""
    position = 0
    for part in key:
        pattern = rf"""^[^#\n]*?(?<![\w-]){re.escape(part)}["']?[ \t]*+[=.\]]"""
        if found := re.compile(pattern, re.IGNORECASE | re.MULTILINE).search(text, position):
            position = found.start()
    return text.count("\n", 0, position) + 1
