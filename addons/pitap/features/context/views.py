"""A context and a diff, for a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from pitap.features.context.breakdown import CATEGORY_NAMES, Breakdown, ContextShare
from pitap.features.context.changes import Diff, Edit
from pitap.util.render import diff_lines, facts, table
from pitap.util.session_names import short_id
from pitap.util.text import format_count, format_dollars

_MOST_DUPLICATES = 3
# Unless the whole diff is asked for.
_MOST_EDITS = 20
_MOST_LINES = 12


def context(found: Breakdown, limit: int) -> RenderableType:
    """The categories, the largest entries, and what could go. A limit of 0 lists every entry."""
    about = [found.model]
    if found.session:
        about.append(f"session {short_id(found.session)}")
    heading = Text.assemble(
        (f"{'~' * found.estimated}{format_count(found.tokens)} tokens", "bold"),
        f" in {_turn(found.turn)} · ",
        " · ".join(filter(None, about)),
    )
    parts: list[RenderableType] = [heading, "", _entries("Kind", found.categories, found, named=False), ""]
    parts += [_entries("Largest", found.entries[: limit or None], found, named=True), ""]
    advice = list(_advice(found))
    if advice:
        parts += [facts(advice), ""]
    legend = "~ is an estimate, as are all costs. Per turn is what a cached turn pays for it."
    if found.cost_is_equivalent:
        legend += " Costs are at API prices: a subscription pays in quota."
    return Group(*parts, Text(legend, "dim"))


def _entries(title: str, entries: list[ContextShare], found: Breakdown, *, named: bool) -> Table:
    listing = table(title, ">Tokens", ">Share", ">So far", ">Per turn")
    for column in listing.columns[1:]:
        column.no_wrap = True
    for entry in entries:
        listing.add_row(
            _name(entry) if named else entry.name,
            _tokens(entry),
            f"{entry.tokens / max(1, found.tokens):.0%}",
            format_dollars(entry.spent_usd),
            format_dollars(entry.per_turn_usd),
        )
    return listing


def _name(entry: ContextShare) -> Text:
    name = Text(entry.name)
    if entry.count > 1:
        name.append(f" ×{entry.count}", "yellow")
    if entry.category not in ("instructions", "messages", "reasoning", "other"):
        name.append(f" ({CATEGORY_NAMES[entry.category].lower()})", "dim")
    return name


def _tokens(entry: ContextShare) -> str:
    return "~" * entry.estimated + format_count(entry.tokens)


def _advice(found: Breakdown) -> Iterator[tuple[str, str]]:
    for entry in found.duplicates[:_MOST_DUPLICATES]:
        text = f"{entry.name} is there {entry.count + 1} times. The repeats take {_tokens(entry)} tokens"
        if entry.spent_usd:
            text += f" and have cost {format_dollars(entry.spent_usd)}"
        yield "Duplicate", f"{text}."
    if found.unused_tools:
        names = ", ".join(entry.name for entry in found.unused_tools)
        tokens = sum(entry.tokens for entry in found.unused_tools)
        text = f"{names}: ~{format_count(tokens)} tokens in every request."
        yield "Never called", f"{text} pi's --tools option starts a session without the ones you do not need."
    plan = found.compaction
    if plan:
        turns = "1 turn" if plan.pays_after_turns == 1 else f"{plan.pays_after_turns} turns"
        yield (
            "Compaction",
            f"/compact in pi would pay after about {turns}. "
            f"It would leave ~{format_count(plan.tokens_after)} tokens, cost {format_dollars(plan.cost_usd)} "
            f"once, and save {format_dollars(plan.saved_per_turn_usd)} a turn.",
        )


def diff(found: Diff, *, whole: bool) -> RenderableType:
    """The changes in words, and then each as a text diff."""
    heading = Text(f"From {_turn(found.earlier)} to {_turn(found.later)}", "bold")
    parts: list[RenderableType] = [
        heading,
        facts([("Changes", "\n".join(found.summary)), ("Cache", _cache(found))]),
    ]
    shown = found.edits if whole else found.edits[:_MOST_EDITS]
    for index, edit in enumerate(shown):
        title = Text(_title(edit), "bold")
        if found.cache_break and found.cache_break.edit == index:
            title.append("  ← the cached prefix ends here", "yellow")
        parts += ["", title, diff_lines(edit.lines, None if whole else _MOST_LINES)]
    if len(shown) < len(found.edits):
        parts += ["", Text(f"{len(found.edits) - len(shown):,} more changes; --full shows all.", "dim")]
    return Group(*parts)


def _turn(turn_id: int | None) -> str:
    return f"turn {turn_id}" if turn_id else "the turn in flight"


def _cache(found: Diff) -> Text:
    if found.cache_break:
        text = Text(f"The prefix broke where {found.cache_break.reason}", "yellow")
        if found.cache_break.reusable_tokens:
            text.append(f", after ~{format_count(found.cache_break.reusable_tokens)} tokens")
        text.append(".")
    elif found.history_known:
        text = Text("The prefix is intact.")
    else:
        text = Text("The prefix may have changed.")
    if found.input_tokens and found.cached_tokens is not None:
        text.append(f" {found.cached_tokens:,} of {found.input_tokens:,} input tokens were cached.")
    return text


def _title(edit: Edit) -> str:
    if edit.area == "history":
        return f"Item {edit.number} {edit.action}: {edit.name}"
    if edit.area == "instructions":
        return "Instructions changed"
    if edit.area == "tools":
        return f"Tool {edit.action}: {edit.name}"
    return f"Field {edit.action}: {edit.name}"
