"""Turns a snapshot's data into the dashboard's text. Nothing here knows Textual."""

from statistics import median
from typing import Literal

from rich.text import Text

from pitap.app.tiers.names import tier_name
from pitap.app.tiers.policy import PAID
from pitap.features.insight import labels, session_report
from pitap.features.insight.plot import Canvas, sparkline
from pitap.features.insight.selection import repository
from pitap.features.insight.snapshot import InFlight, LiveSession, QuotaWindow, RecentTurn, Snapshot
from pitap.features.insight.tally import Summary
from pitap.features.quota.view import bar
from pitap.features.quota.wording import format_percent
from pitap.store.tables.sessions import ListedSession
from pitap.util.periods import soon
from pitap.util.text import counted, format_duration

# Cells by header. One that starts with `>` is aligned right.
type Row = dict[str, Text]

# The columns that give way in a narrow terminal, in this order.
DISPENSABLE_OF_SESSIONS = ("Tok/s", "Model", "Session", "Project", "Kind", "Tier", ">Context")
DISPENSABLE_OF_TURNS = (">Out", ">TTFT", ">Tok/s", "Model", "Project", ">In", "Time", "Tier")
# From this width on, a turn in flight shows its tokens and its speed.
_WIDE = 100
_AXIS_COLUMNS = 5
_STALE_SECONDS = 600


def summary(snapshot: Snapshot, today: Summary) -> Text:
    """The top line: the tier, today's totals and the budget's remarks."""
    line = Text.assemble(("pitap", "bold"), "  ")
    if not snapshot.daemon:
        line.append("The daemon is not running; `pitap pi` starts it.  ", "bold red")
    line.append(f"Tier {snapshot.tier}  ·  Today {counted(today.turns, 'turn')}")
    if today.cost_usd is not None:
        cost = labels.cost(today.cost_usd, bool(today.equivalent_usd), bool(today.estimated_usd))
        line.append(f", {cost}")
    if today.cache_hit_rate is not None:
        line.append(f", {labels.percent(today.cache_hit_rate)} cached")
    for remark in snapshot.budget:
        line.append(f"\nBudget: {remark}", "yellow")
    return line


def quota(windows: list[QuotaWindow], plotted: int, now: float, width: int, height: int) -> Text:
    """A gauge for each quota window, and if there is room a plot of the one at index `plotted`."""
    if not windows:
        return Text("No current reading.\nEach turn on the Codex login brings one.", "dim")
    chosen = windows[plotted % len(windows)]
    lines = [_gauge(window, window is chosen, now, width) for window in windows]
    if height - len(lines) >= 3 and width >= 30:
        lines += _burn_down(chosen, now, width, height - len(lines))
    return Text("\n").join(lines)


def _gauge(window: QuotaWindow, chosen: bool, now: float, width: int) -> Text:
    line = Text.assemble(
        (f"{window.label:<7}", "bold" if chosen else ""),
        bar(window.left, min(20, max(5, width - 49))),
        f" {format_percent(window.left):>4} left",
    )
    if window.reset_at:
        line.append(f"  ↻ {format_duration(window.reset_at - now):<7}", "dim")
    if window.forecast:
        forecast = window.forecast
        line.append(f" {forecast.text(now)}", "red" if forecast.runs_out_at else "green")
    return line


def _burn_down(window: QuotaWindow, now: float, width: int, height: int) -> list[Text]:
    """Quota left from the window's start to its reset: the readings, then the forecast in dots."""
    if not window.reset_at or not window.seconds:
        return []
    end = window.reset_at
    start = end - window.seconds
    canvas = Canvas(width - _AXIS_COLUMNS, height - 1)

    def draw(points: list[tuple[float, float]], style: str, dashed: bool = False) -> None:
        canvas.line([((at - start) / (end - start), left / 100) for at, left in points], style, dashed=dashed)

    forecast = window.forecast
    if forecast:
        until = forecast.runs_out_at or end
        left_then = window.left - forecast.percent_per_hour * (until - now) / 3600
        style = "red" if forecast.runs_out_at else "green"
        draw([(now, window.left), (until, left_then)], style, dashed=True)
    draw(window.points, "cyan")
    ticks = {0: "100%┤", height - 2: "  0%┤"}
    rows = [Text.assemble((ticks.get(y, "    │"), "dim"), row) for y, row in enumerate(canvas.rows())]
    first = soon(start, now)
    last = f"{window.label} reset {soon(end, now)}"
    if now - window.read_at > _STALE_SECONDS:
        first += f"  (read {format_duration(now - window.read_at)} ago)"
    return [*rows, Text(" " * _AXIS_COLUMNS + first + last.rjust(width - _AXIS_COLUMNS - len(first)), "dim")]


def _figures_of(
    history: list[RecentTurn], figure: Literal["tokens_per_second", "ttft_ms"], session: str | None = None
) -> list[float]:
    """One figure of the completed turns, oldest first."""
    turns = (each.turn for each in reversed(history))
    completed = (turn for turn in turns if turn.kind == "turn" and turn.outcome == "completed")
    figures = (getattr(turn, figure) for turn in completed if session in (None, turn.session))
    return [value for value in figures if value is not None]


def speed(history: list[RecentTurn], width: int, height: int) -> Text:
    """The latest speed and TTFT, each with its median and, if there is room, a sparkline."""
    width = max(1, width)
    text = Text()
    for title, values, style, show in (
        ("Tok/s", _figures_of(history, "tokens_per_second")[-width:], "green", "{:.0f}".format),
        ("TTFT", _figures_of(history, "ttft_ms")[-width:], "cyan", labels.seconds),
    ):
        if not values:
            continue
        text.append(f"{title} {show(values[-1])}", "bold")
        text.append(f" median {show(median(values))}\n", "dim")
        if height >= 5:
            text.append(f"{sparkline(values, width)}\n\n", style)
    return text or Text("No timed turns.", "dim")


def session_rows(
    listed: list[ListedSession], snapshot: Snapshot, history: list[RecentTurn], width: int
) -> dict[str, Row]:
    """A row for each session, by id."""
    running = {each.session: each for each in snapshot.sessions}
    name_width = session_report.name_width(width // 4)
    rows = {}
    for session in listed:
        cells = session_report.cells(session, snapshot.now, name_width)
        live = running.get(session.id)
        style = "" if live else "dim"
        # The id is among the first columns to go, so it stands in for a missing name.
        name = cells["Name"] or labels.shortened(session.short_id, name_width)
        now = Text(cells["State"], "dim")
        if live and live.in_flight:
            now = _progress(live.in_flight, in_full=width >= _WIDE)
        rows[session.id] = {
            "Session": Text(cells["Session"] if session.title else "", style),
            "Name": Text(name, style),
            **{header: Text(cells[header], style) for header in ("Kind", "Project", "Model")},
            "Tier": _tier(live),
            "Now": now,
            **{header: Text(cells[header], style) for header in (">Context", ">Cost", ">Quota")},
            "Tok/s": Text(sparkline(_figures_of(history, "tokens_per_second", session.id), 12), "green"),
        }
        # A steady width keeps the columns from jumping.
        if live:
            steady_width = 24 if width >= _WIDE else 9
            now.pad_right(max(0, steady_width - now.cell_len))
    return rows


def _tier(session: LiveSession | None) -> Text:
    if session is None or session.tier == "off":
        return Text()
    if session.reason:
        return Text(f"{tier_name(session.tier)} (inactive)", "dim")
    if session.tier in PAID:
        return Text(tier_name(session.tier), "yellow")
    return Text(tier_name(session.tier))


def _progress(turn: InFlight, *, in_full: bool) -> Text:
    style = "green" if turn.tokens else "yellow"
    if not in_full:
        return Text(f"● {turn.seconds:.0f}s", style)
    if not turn.tokens:
        phase = "waiting" if turn.ttft_ms is None else "thinking"
        return Text(f"● {phase} {turn.seconds:.0f}s", style)
    rate = turn.tokens / max(turn.seconds, 0.1)
    return Text(f"● {turn.seconds:.0f}s ~{turn.tokens:,} tok ~{rate:.0f}/s", style)


def turn_row(recent: RecentTurn, now: float) -> Row:
    turn = recent.turn
    subject = turn.kind
    if subject == "turn":
        subject = turn.model or "?"
    cells = {
        ">#": str(turn.id),
        "Time": soon(turn.started_at, now),
        "Project": labels.shortened(labels.project_name(turn.project and repository(turn.project)), 12),
        "Model": labels.shortened(subject, 16),
        "Tier": labels.shortened(tier_name(turn.tier_sent), 12),
        ">In": labels.compact(turn.input_tokens),
        ">Cached": labels.cached_share(turn.cached_tokens, turn.input_tokens),
        ">Out": labels.compact(turn.output_tokens),
        ">Cost": labels.cost(turn.cost_usd, turn.cost_is_equivalent, turn.cost_is_estimate),
        ">TTFT": labels.seconds(turn.ttft_ms),
        ">Tok/s": "~" * turn.speed_is_estimate + labels.compact(turn.tokens_per_second),
    }
    return {header: Text(cell) for header, cell in cells.items()} | {"Note": _note(recent)}


def _note(recent: RecentTurn) -> Text:
    """What went wrong in a turn, in a few words."""
    causes = []
    for problem in recent.problems:
        cause = problem.cause.replace("_", " ")
        if problem.topic == "cache":
            cause = f"miss: {cause}"
        causes.append(cause)
    style = "yellow" if recent.turn.outcome == "completed" else "red"
    return Text(", ".join(causes), style)
