"""Turns a snapshot's data into the dashboard's text. Nothing here knows Textual."""

from statistics import median
from typing import Any

from rich.text import Text

from pitap.features.insight import labels
from pitap.features.insight.plot import Canvas, sparkline
from pitap.features.quota.forecast import Forecast
from pitap.features.quota.view import bar
from pitap.features.quota.wording import format_percent
from pitap.util.periods import soon
from pitap.util.text import format_duration, one_line

Data = dict[str, Any]
SESSION_COLUMNS = ("Session", "Project", "Model", "Tier", "Now", "Tok/s")
TURN_COLUMNS = (
    ">#",
    "Time",
    "Project",
    "Model",
    "Tier",
    ">In",
    ">Cached",
    ">Out",
    ">Cost",
    ">TTFT",
    ">Tok/s",
    "Note",
)
_AXIS_COLUMNS = 5
_STALE_SECONDS = 600


def summary(snapshot: Data, today: Data) -> Text:
    """The top line: the tier, today's totals and the budget's remarks."""
    line = Text.assemble(("pitap", "bold"), "  ")
    if not snapshot["daemon"]:
        line.append("The daemon is not running; `pitap pi` starts it.  ", "bold red")
    line.append(f"Tier {snapshot['tier']}  ·  Today {today['turns']:,} turn{'s' * (today['turns'] != 1)}")
    if today["cost_usd"] is not None:
        cost = labels.cost(today["cost_usd"], bool(today["equivalent_usd"]), bool(today["estimated_usd"]))
        line.append(f", {cost}")
    if today["cache_hit_rate"] is not None:
        line.append(f", {labels.percent(today['cache_hit_rate'])} cached")
    for remark in snapshot["budget"]:
        line.append(f"\nBudget: {remark}", "yellow")
    return line


def quota(windows: list[Data], plotted: int, now: float, width: int, height: int) -> Text:
    """A gauge for each quota window, and if there is room a plot of the one at index `plotted`."""
    if not windows:
        return Text("No current reading.\nEach turn on the Codex login brings one.", "dim")
    chosen = windows[plotted % len(windows)]
    lines = [_gauge(window, window is chosen, now, width) for window in windows]
    if chosen["reset_at"] and chosen["seconds"] and height - len(lines) >= 3 and width >= 30:
        lines += _burn_down(chosen, now, width, height - len(lines))
    return Text("\n").join(lines)


def _gauge(window: Data, chosen: bool, now: float, width: int) -> Text:
    line = Text.assemble(
        (f"{window['label']:<7}", "bold" if chosen else ""),
        bar(window["left"], min(20, max(5, width - 49))),
        f" {format_percent(window['left']):>4} left",
    )
    if window["reset_at"]:
        line.append(f"  ↻ {format_duration(window['reset_at'] - now):<7}", "dim")
    if window["forecast"]:
        forecast = Forecast(**window["forecast"])
        line.append(f" {forecast.text(now)}", "red" if forecast.runs_out_at else "green")
    return line


def _burn_down(window: Data, now: float, width: int, height: int) -> list[Text]:
    """Quota left from the window's start to its reset: the readings, then the forecast in dots."""
    end = window["reset_at"]
    start = end - window["seconds"]
    canvas = Canvas(width - _AXIS_COLUMNS, height - 1)

    def draw(points: list[tuple[float, float]], style: str, dashed: bool = False) -> None:
        canvas.line([((at - start) / (end - start), left / 100) for at, left in points], style, dashed=dashed)

    forecast = window["forecast"]
    if forecast:
        until = forecast["runs_out_at"] or end
        left_then = window["left"] - forecast["percent_per_hour"] * (until - now) / 3600
        style = "red" if forecast["runs_out_at"] else "green"
        draw([(now, window["left"]), (until, left_then)], style, dashed=True)
    draw(window["points"], "cyan")
    ticks = {0: "100%┤", height - 2: "  0%┤"}
    rows = [Text.assemble((ticks.get(y, "    │"), "dim"), row) for y, row in enumerate(canvas.rows())]
    first = soon(start, now)
    last = f"{window['label']} reset {soon(end, now)}"
    if now - window["read_at"] > _STALE_SECONDS:
        first += f"  (read {format_duration(now - window['read_at'])} ago)"
    return [*rows, Text(" " * _AXIS_COLUMNS + first + last.rjust(width - _AXIS_COLUMNS - len(first)), "dim")]


def _figures_of(history: list[Data], figure: str, session: str | None = None) -> list[float]:
    """One figure of the completed turns, oldest first."""
    turns = (entry["turn"] for entry in reversed(history))
    return [
        turn[figure]
        for turn in turns
        if turn["kind"] == "turn" and turn["outcome"] == "completed" and turn[figure] is not None
        if session in (None, turn["session"])
    ]


def speed(history: list[Data], width: int) -> Text:
    """The latest speed and TTFT, each with its median and a sparkline."""
    text = Text()
    for title, figure, style, show in (
        ("Tok/s", "tokens_per_second", "green", "{:.0f}".format),
        ("TTFT", "ttft_ms", "cyan", labels.seconds),
    ):
        values = _figures_of(history, figure)[-width:]
        if values:
            text.append(f"{title} {show(values[-1])}", "bold")
            text.append(f" median {show(median(values))}\n", "dim")
            text.append(f"{sparkline(values, width)}\n\n", style)
    return text or Text("No timed turns.", "dim")


def session_row(session: Data, history: list[Data], now: float) -> list[Text]:
    tier = Text(session["tier"], "yellow" if session["tier"] in ("fast", "ultrafast") else "")
    if session["reason"]:
        tier = Text(f"{session['tier']} (inactive)", "dim")
    return [
        _cell(labels.session(session["session"])),
        _cell(labels.project_name(session["project"]), 16),
        _cell(session["model"] or "?", 20),
        tier,
        _activity(session, now),
        Text(sparkline(_figures_of(history, "tokens_per_second", session["session"]), 16), "green"),
    ]


def _activity(session: Data, now: float) -> Text:
    turn = session["in_flight"]
    if turn is None:
        activity = Text(f"idle {format_duration(now - session['last_seen'])}", "dim")
    elif not turn["tokens"]:
        phase = "waiting" if turn["ttft_ms"] is None else "thinking"
        activity = Text(f"● {phase} {turn['seconds']:.0f}s", "yellow")
    else:
        rate = turn["tokens"] / max(turn["seconds"], 0.1)
        activity = Text(f"● {turn['seconds']:.0f}s ~{turn['tokens']:,} tok ~{rate:.0f}/s", "green")
    # A steady width keeps the columns from jumping.
    activity.truncate(24, pad=True)
    return activity


def turn_row(entry: Data, now: float) -> list[Text]:
    turn = entry["turn"]
    cached = None
    if turn["input_tokens"] and turn["cached_tokens"] is not None:
        cached = turn["cached_tokens"] / turn["input_tokens"]
    subject = turn["kind"]
    if subject == "turn":
        subject = turn["model"] or "?"
    notes = [
        f"miss: {problem['cause']}" if problem["topic"] == "cache" else problem["cause"]
        for problem in entry["problems"]
    ]
    return [
        _cell(str(turn["id"])),
        _cell(soon(turn["started_at"], now)),
        _cell(labels.project_name(turn["project"]), 12),
        _cell(subject, 16),
        _cell(entry["tier"] if turn["tier_sent"] else "-"),
        _cell(labels.compact(turn["input_tokens"])),
        _cell(labels.percent(cached)),
        _cell(labels.compact(turn["output_tokens"])),
        _cell(labels.cost(turn["cost_usd"], turn["cost_is_equivalent"], turn["cost_is_estimate"])),
        _cell("?" if turn["ttft_ms"] is None else labels.seconds(turn["ttft_ms"])),
        _cell("~" * turn["speed_is_estimate"] + labels.compact(turn["tokens_per_second"])),
        Text(", ".join(notes).replace("_", " "), "yellow" if turn["outcome"] == "completed" else "red"),
    ]


def _cell(text: str, width: int = 24) -> Text:
    cell = Text(one_line(text))
    cell.truncate(width, overflow="ellipsis")
    return cell
