"""Small conversions between values and the text that people read and type."""

import re

from pitap.util.errors import UsageError

# Control characters other than tab and newline, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_LONGEST_SECONDS = 36525 * 86400
_SPAN = re.compile(r"(\d{1,6}(?:\.\d+)?)\s*([wdhms])\s*")


def plain(text: str) -> str:
    """Text that cannot act on a terminal."""
    return _UNSAFE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `30m` or `1h30m`."""
    spans = text.strip().lower()
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in _SPAN.findall(spans))
    if _SPAN.sub("", spans) or not seconds:
        raise UsageError(f"{text!r} is not a duration. Write it like 90s, 30m, 2h or 1d.")
    if seconds > _LONGEST_SECONDS:
        raise UsageError(f"{text!r} is too long: the limit is a hundred years.")
    return seconds


def format_duration(seconds: float) -> str:
    """The two largest units, as in `5d 3h`; below an hour only the largest."""
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m" if minutes else f"{rest}s"


def format_dollars(amount: float | None) -> str:
    if amount is None:
        return "?"
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:,.2f}" if abs(amount) >= 1 else f"${amount:.4f}"


def format_count(count: float | None) -> str:
    return "?" if count is None else f"{count:,.0f}"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """A count with its noun, as in `1 turn` and `2,000 turns`."""
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {plural or f'{singular}s'}"
