"""Turns an extension's values into pitap's. Each function raises `NotImportable` if it cannot."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

type Convert = Callable[[object], object]
# One extension's values by dotted key, in lower case.
type Values = Mapping[str, object]


@dataclass(frozen=True)
class Rule:
    """How one key of an extension becomes one of pitap's settings."""

    # pitap's setting; empty for a key that has no counterpart.
    target: str
    convert: Convert
    # Given its other values: why the extension itself took no notice of this key, if it did not.
    ignored_because: Callable[[Values], str | None] = lambda values: None


class Instead(NamedTuple):
    """What a converter returns for a value that belongs to another setting than its rule's."""

    setting: str
    value: object


class NotImportable(Exception):
    """A value cannot be imported. The message says why."""


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise NotImportable("it should be true or false")
    return value


def text(value: object) -> str:
    if not isinstance(value, str):
        raise NotImportable("it should be text")
    return value.strip()


def number(low: float, high: float, *, times: float = 1) -> Convert:
    """A converter that clamps a number as the extension does, then scales it to pitap's unit."""

    def convert(value: object) -> object:
        if not _is_number(value):
            raise NotImportable("it should be a number")
        clamped = round(min(high, max(low, value)))
        return round(clamped * times, 3)

    return convert


def _is_number(value: object) -> TypeGuard[float]:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool)


def milliseconds(low: float, high: float) -> Convert:
    return number(low, high, times=0.001)


def either(when_true: object, when_false: object) -> Convert:
    """A converter from true or false to one of two values."""
    return lambda value: when_true if switch(value) else when_false


def choice(**renamed: object) -> Convert:
    """A converter for a choice that has the same name in pitap, apart from those given."""

    def convert(value: object) -> object:
        name = text(value).lower()
        return _value_or_raise(renamed.get(name, name))

    return convert


def no_counterpart(reason: str) -> Rule:
    """The rule for a key that is never imported."""
    return Rule("", lambda value: _value_or_raise(NotImportable(reason)))


def _value_or_raise(value: object) -> object:
    if isinstance(value, NotImportable):
        raise NotImportable(*value.args)
    return value
