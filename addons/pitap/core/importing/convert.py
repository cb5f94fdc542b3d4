"""Turns an extension's values into pitap's. Each function raises `Leave` for one that it will not take."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

type Convert = Callable[[object], object]
# One extension's values by dotted key, in lower case.
type Values = Mapping[str, object]


@dataclass(frozen=True)
class Rule:
    # pitap's setting; empty for a key that has no counterpart.
    target: str
    convert: Convert
    # Given its other values: why the extension itself took no notice of this key, if it did not.
    moot: Callable[[Values], str | None] = lambda values: None


class Leave(Exception):
    """The message says why the value stays behind."""


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise Leave("it should be true or false")
    return value


def text(value: object) -> str:
    if not isinstance(value, str):
        raise Leave("it should be text")
    return value.strip()


def number(low: float, high: float, *, times: float = 1) -> Convert:
    """Clamped as the extension clamps it, then scaled to pitap's unit."""

    def convert(value: object) -> object:
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or abs(value) == math.inf
            or value != value
        ):
            raise Leave("it should be a number")
        return round(round(min(high, max(low, value))) * times, 3)

    return convert


def milliseconds(low: float, high: float) -> Convert:
    return number(low, high, times=0.001)


def either(when_true: object, when_false: object) -> Convert:
    return lambda value: when_true if switch(value) else when_false


def word(**renamed: object) -> Convert:
    """A choice that has the same name in pitap, apart from those given."""

    def convert(value: object) -> object:
        name = text(value).lower()
        return _or_leave(renamed.get(name, name))

    return convert


def left(reason: str) -> Rule:
    return Rule("", lambda value: _or_leave(Leave(reason)))


def _or_leave(value: object) -> object:
    if isinstance(value, Leave):
        raise Leave(*value.args)
    return value
