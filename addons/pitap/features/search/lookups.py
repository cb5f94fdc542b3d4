"""Reads weather, finance, sports and time blocks.

Each reader returns the text for a model and the details for a card. Whatever it does not know
stays in the text, and in the details under `other`.
"""

import re
from collections.abc import Callable
from typing import Any

type Reading = tuple[str, dict[str, Any]]

_DAY = re.compile(r"(\w+, \w+ \d{1,2}): (.{0,200}?), High: (.{1,40}?), Low: (.{1,40})")
_SUMMARY = re.compile(r"""\bsummary=(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")""")
_ALERTS = "Severe weather alerts:"
_STANDING = re.compile(r"(.{1,80}?) (\d{1,3}(?:-\d{1,3}){1,3})")
_GROUP = re.compile(r"#+ (?:Conference|Division): (.+)")
_TIME = re.compile(r"The time in (UTC\S{0,7}) is (.+)")

_NUMBER = r"-?[\d,]{1,30}(?:\.\d{1,20})?(?:e[+-]?\d{1,2})?"
_VALUE = rf"({_NUMBER}|None)(?: [A-Za-z]{{3,4}}\b)?"
_INSTRUMENT = re.compile(r"(.{0,200}?) ?\(([^()\s]{1,30})\) is an? (\w+) in the (.{0,30}?) ?market\.")
_PRICE = re.compile(
    rf"The price is ({_NUMBER}) (\w{{1,10}}) currently with a change of ({_NUMBER}) \(({_NUMBER})%\) "
    r"from the previous close\."
)
_FIGURES = {
    ("high", "low"): rf"The intraday high is {_VALUE} and the intraday low is {_VALUE}\.",
    ("open", "volume"): rf"The latest open price was {_VALUE} and the intraday volume is {_VALUE}\.",
    ("market_cap",): rf"The market cap is {_VALUE}\.",
    ("pe_ratio",): rf"The PE ratio is {_VALUE}\.",
    ("eps",): rf"The EPS ratio is {_VALUE}\.",
}
_TRADED = re.compile(r"The latest trade time is ([^.]{1,60})\.")


def weather(body: str) -> Reading:
    forecast, _, dump = body.partition(_ALERTS)
    dump, _, after = dump.strip().partition("\n")
    summaries = [_unescaped(single or double) for single, double in _SUMMARY.findall(dump)]
    alerts = list(dict.fromkeys(summaries))
    if not alerts and dump not in ("", "[]"):
        alerts = [dump]
    details: dict[str, Any] = {"place": "", "now": None, "days": [], "alerts": alerts, "other": []}
    lines = [line for line in f"{forecast}\n{after}".split("\n") if line.strip()]
    for index, line in enumerate(lines):
        if not index and line.startswith("Weather for "):
            names = line.removeprefix("Weather for ").rstrip(": ").split(", ")
            details["place"] = ", ".join(dict.fromkeys(names))
            lines[0] = f"Weather for {details['place']}:"
        elif line.startswith("Current Conditions: ") and not details["now"]:
            details["now"] = line.partition(": ")[2]
        elif day := _DAY.fullmatch(line):
            details["days"].append(dict(zip(("day", "summary", "high", "low"), day.groups(), strict=True)))
        elif line != "Daily Forecast:":
            details["other"].append(line)
    return "\n".join([*lines, *(f"Alert: {alert}" for alert in alerts)]), details


def _unescaped(literal: str) -> str:
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], literal)


def finance(body: str) -> Reading:
    details: dict[str, Any] = {}
    rest = body

    def take(match: re.Match[str] | None) -> tuple[str, ...]:
        """The groups of a sentence that was understood, which leaves the rest."""
        nonlocal rest
        if not match:
            return ()
        rest = rest.replace(match[0], "", 1)
        return match.groups()

    details |= zip(("name", "ticker", "type", "market"), take(_INSTRUMENT.match(body)), strict=False)
    quote = _PRICE.search(body)
    if quote:
        price = _amount(quote[1])
        change = _amount(quote[3])
        # The service prints a fraction with a percent sign, a hundred times too small.
        percent = _percent_change(price, change)
        details |= {"price": price, "currency": take(quote)[1], "change": change, "change_percent": percent}
        shown = "" if percent is None else f" ({percent:+.2f}%)"
        body = body[: quote.end(3)] + shown + body[quote.end(4) + 2 :]
    for names, sentence in _FIGURES.items():
        details |= zip(names, map(_amount, take(re.search(sentence, rest))), strict=False)
    details |= zip(("traded_at",), take(_TRADED.search(rest)), strict=False)
    details["other"] = []
    if rest.strip():
        details["other"].append(rest.strip())
    return body, details


def _percent_change(price: float | None, change: float | None) -> float | None:
    if not price or change is None or price == change:
        return None
    return round(100 * change / (price - change), 2)


def _amount(text: str) -> float | None:
    try:
        return float(text.replace(",", ""))
    except ValueError:
        return None


def sports(body: str) -> Reading:
    groups: list[dict[str, Any]] = []
    other = []
    for line in filter(str.strip, body.split("\n")):
        if heading := _GROUP.fullmatch(line):
            groups.append({"name": heading[1], "teams": []})
        # Only under a heading: a line of a schedule can end in a score, which looks like a record.
        elif groups and (standing := _STANDING.fullmatch(line)):
            groups[-1]["teams"].append({"team": standing[1], "record": standing[2]})
        else:
            other.append(line)
    return body, {"standings": groups, "other": other}


def time(body: str) -> Reading:
    body = body.replace("\u202f", " ")
    first, *other = body.split("\n")
    told = _TIME.fullmatch(first)
    if told:
        return body, {"zone": told[1], "time": told[2], "other": other}
    return body, {"other": [first, *other]}


READERS: dict[str, Callable[[str], Reading]] = {
    "forecast": weather,
    "finance": finance,
    "sports": sports,
    "time": time,
}
