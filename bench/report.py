"""Figures as Markdown and as JSON."""

import dataclasses
import math
import os
import platform
from importlib.metadata import version

import psutil


def machine():
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "python": platform.python_version(),
        "mitmproxy": version("mitmproxy"),
        "pitap": version("pitap"),
        "load_at_start": round(psutil.getloadavg()[0], 2),
    }


def number(value):
    """Three significant digits, never in scientific notation."""
    if isinstance(value, int) or not value:
        return f"{value:,.0f}"
    return f"{value:,.{min(3, max(0, 2 - math.floor(math.log10(abs(value)))))}f}"


def ratios(figure):
    return {name: figure.value / other for name, other in figure.others.items() if other > 0}


def _target(figure):
    limits = [("≥", figure.at_least), ("≤", figure.at_most)]
    text = ", ".join(f"{sign} {number(limit)}" for sign, limit in limits if limit is not None)
    return f"{text} ({figure.basis})" if figure.basis else text


def _other(figure, name):
    if name not in figure.others:
        return ""
    ratio = ratios(figure).get(name)
    return number(figure.others[name]) + ("" if ratio is None else f" ({ratio:.2f}×)")


def table(figures):
    others = list(dict.fromkeys(name for figure in figures for name in figure.others))
    header = ["Figure", "pitap", *others, "Target", "Met"]
    rows = [
        [
            figure.name,
            f"{number(figure.value)} {figure.unit}".strip(),
            *(_other(figure, name) for name in others),
            _target(figure),
            {True: "yes", False: "**no**", None: ""}[figure.met],
        ]
        for figure in figures
    ]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines)


def as_json(figure):
    return dataclasses.asdict(figure) | {"met": figure.met, "ratios": ratios(figure)}
