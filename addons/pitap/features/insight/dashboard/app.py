"""The dashboard's screen and keys. All its data comes through actions."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import DataTable, Footer, OptionList, Static
from textual.widgets.option_list import Option

from pitap.cli.actions import Deferred, Runner
from pitap.cli.commands.tier import TIERS
from pitap.features.insight import labels
from pitap.features.insight.dashboard import panels
from pitap.features.insight.dashboard.panels import Data
from pitap.util.columns import GAP, fitting
from pitap.util.errors import PitapError
from pitap.util.text import one_line, plain

if TYPE_CHECKING:
    from pitap.app.action import Action
    from pitap.app.actions import tier as tier_actions
    from pitap.features.insight.actions import top as top_actions
    from pitap.features.insight.actions import why as why_actions
else:
    why_actions = Deferred("pitap.features.insight.actions.why")
    tier_actions = Deferred("pitap.app.actions.tier")
    top_actions = Deferred("pitap.features.insight.actions.top")

_POLL_SECONDS = 0.5
# Without a daemon nothing changes, and each look costs more.
_POLL_SECONDS_WITHOUT_DAEMON = 2
# The columns that give way in a narrow terminal, in this order.
_DISPENSABLE = (">Out", ">In", "Tok/s", "Project", ">TTFT", "Model", "Time")
_BORDER_COLUMNS = 3


class Panel(Static):
    """A box whose text is drawn for the room that it has."""

    draw: Callable[[int, int], Text] | None = None

    def render(self) -> Text:
        if self.draw is None:
            return Text()
        return self.draw(*self.content_size)


class Listing(DataTable[Text]):
    """A table that drops columns to fit, and keeps its cursor as rows come and go."""

    def __init__(self, title: str, headers: Sequence[str], id: str) -> None:
        super().__init__(cursor_type="row", cell_padding=0, id=id)
        self.border_title = title
        self._headers = headers
        self._shown: Mapping[str, list[Text]] | None = None
        self._width = 0

    @property
    def chosen(self) -> str | None:
        """The key of the row under the cursor."""
        keys = list(self._shown or ())
        if self.cursor_row < len(keys):
            return keys[self.cursor_row]
        return None

    def show(self, rows: Mapping[str, list[Text]], *, follow_top: bool) -> None:
        """Show these rows. The cursor stays with its row, or with `follow_top` at the top if it is there."""
        if rows == self._shown and self._width == self.app.size.width:
            return
        chosen = self.chosen
        if follow_top and self.cursor_row == 0:
            chosen = None
        scrolled = self.scroll_offset
        self._shown = rows
        self._width = self.app.size.width
        self.clear(columns=True)
        columns = {
            header: [Text(header.removeprefix(">")), *(row[index] for row in rows.values())]
            for index, header in enumerate(self._headers)
        }
        widths = {header: max(cell.cell_len for cell in cells) for header, cells in columns.items()}
        widths = fitting(widths, _DISPENSABLE, self.app.size.width - _BORDER_COLUMNS)
        for header, width in widths.items():
            self.add_column(_aligned(columns[header][0], header, width), width=width + GAP)
        for index, key in enumerate(rows, 1):
            self.add_row(
                *(_aligned(columns[name][index], name, width) for name, width in widths.items()), key=key
            )
        if chosen in rows:
            self.move_cursor(row=list(rows).index(chosen or ""), scroll=False)
        self.scroll_to(*scrolled, animate=False)


def _aligned(cell: Text, header: str, width: int) -> Text:
    """The cell, moved to the right if its header begins with `>`."""
    padding = ""
    if header.startswith(">"):
        padding = " " * (width - cell.cell_len)
    return Text.assemble(padding, cell)


class ChoiceDialog(ModalScreen[str | None]):
    """A list to pick from. Its result is the chosen option's key."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q", "dismiss", "Cancel")]

    def __init__(self, title: str, options: Mapping[str, str]) -> None:
        super().__init__()
        self._options = OptionList(
            *(Option(Text(text), key) for key, text in options.items()), classes="dialog"
        )
        self._options.border_title = Text(title)

    def compose(self) -> ComposeResult:
        yield self._options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option.id)


class ExplanationDialog(ModalScreen[None]):
    """Shows `pitap why` for one turn."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,enter,e", "dismiss", "Close")]

    def __init__(self, text: Text) -> None:
        super().__init__()
        self._text = Static(text, classes="dialog")
        self._text.border_subtitle = "Esc closes"

    def compose(self) -> ComposeResult:
        yield self._text


class Dashboard(App[None]):
    """Live quota, speed, sessions and turns, with keys to change the tier."""

    ENABLE_COMMAND_PALETTE = False
    CSS = """
        #charts { height: 40%; min-height: 6; max-height: 16; }
        Panel, Listing { border: round $foreground 30%; border-title-color: $foreground; }
        Panel { padding: 0 1; height: 100%; text-wrap: nowrap; text-overflow: ellipsis; }
        #quota { width: 2fr; min-width: 58; }
        #speed { width: 1fr; }
        #sessions { height: auto; max-height: 8; }
        #turns { height: 1fr; }
        Listing { scrollbar-size: 1 1; background: $background; }
        Listing:focus { border: round $primary; }
        ModalScreen { align: center middle; }
        .dialog { width: 96; max-width: 100%; height: auto; border: round $primary; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "fast", "Fast"),
        Binding("t", "tier", "Tier"),
        Binding("e", "explain", "Explain"),
        Binding("w", "window", "Other window"),
        Binding("s", "focus_next", "Sessions/turns"),
        Binding("q,ctrl+c", "quit", "Quit"),
    ]
    AUTO_FOCUS = "#turns, OptionList"

    def __init__(self) -> None:
        super().__init__()
        self._summary = Static(id="summary")
        self._quota = Panel(id="quota")
        self._quota.border_title = "Codex quota"
        self._speed = Panel(id="speed")
        self._speed.border_title = "Speed"
        self._sessions = Listing("Sessions", panels.SESSION_COLUMNS, "sessions")
        self._turns = Listing("Recent turns", panels.TURN_COLUMNS, "turns")
        self._snapshot: Data = {}
        self._history: Data = {"version": None, "turns": []}
        self._plotted_window = 0

    def compose(self) -> ComposeResult:
        yield self._summary
        yield Horizontal(self._quota, self._speed, id="charts")
        yield self._sessions
        yield self._turns
        yield Footer()

    @work
    async def on_mount(self) -> None:
        while True:
            try:
                snapshot = await asyncio.to_thread(
                    Runner().data, top_actions.snapshot, seen=self._history["version"]
                )
            except (PitapError, OSError) as error:
                self._summary.update(Text(plain(str(error)), "bold red"))
            else:
                self._show(snapshot)
            await asyncio.sleep(
                _POLL_SECONDS if self._snapshot.get("daemon") else _POLL_SECONDS_WITHOUT_DAEMON
            )

    def _show(self, snapshot: Data) -> None:
        self._snapshot = snapshot
        # A snapshot has the history only if that has changed.
        self._history = snapshot["history"] or self._history
        now = snapshot["now"]
        turns = self._history["turns"]
        self._summary.update(panels.summary(snapshot, self._history["today"]))
        self._quota.draw = lambda *size: panels.quota(snapshot["windows"], self._plotted_window, now, *size)
        self._speed.draw = lambda width, _: panels.speed(turns, max(1, width))
        self._quota.refresh()
        # In a steady order, so that a key does not land on a session that has just moved there.
        sessions = sorted(snapshot["sessions"], key=lambda session: session["session"])
        self._sessions.show(
            {one["session"]: panels.session_row(one, turns, now) for one in sessions}, follow_top=False
        )
        self._speed.refresh()
        self._turns.show(
            {str(one["turn"]["id"]): panels.turn_row(one, now) for one in turns}, follow_top=True
        )

    async def _run_action(self, action: Action[..., Any], *, yes: bool = False, **parameters: Any) -> Any:
        try:
            return await asyncio.to_thread(Runner(yes=yes).data, action, **parameters)
        except (PitapError, OSError) as error:
            self.notify(plain(str(error)), severity="error", markup=False)

    def _target(self) -> tuple[str | None, str]:
        """The session that the tier keys act on, and their reach in words.

        They act on the chosen session while that list has the focus, and otherwise everywhere.
        """
        session = self._sessions.chosen
        if self.focused is self._sessions and session:
            return session, f"for session {one_line(labels.session(session))}"
        return None, "everywhere"

    def _announce(self, state: Data | None, scope: str) -> None:
        if not state:
            return
        if state["source"] == "project":
            scope = "by this project's settings"
        note = self._snapshot.get("price_notes", {}).get(state["tier"], "")
        self.notify(f"Tier {state['tier']} {scope}. {note}", markup=False)

    @work
    async def action_fast(self) -> None:
        session, scope = self._target()
        self._announce(await self._run_action(tier_actions.toggle, session=session), scope)

    @work
    async def action_tier(self) -> None:
        session, scope = self._target()
        notes = self._snapshot.get("price_notes", {})
        options = {tier: f"{tier:<10}{notes.get(tier, '')}" for tier in TIERS}
        tier = await self.push_screen_wait(ChoiceDialog(f"Tier {scope}", options))
        if tier == "ultrafast":
            tier = await self.push_screen_wait(
                ChoiceDialog(notes.get(tier, tier), {"no": "No", tier: "Yes, use it"})
            )
        if tier in TIERS:
            self._announce(
                await self._run_action(tier_actions.set, tier=tier, session=session, yes=True), scope
            )

    def action_window(self) -> None:
        self._plotted_window += 1
        self._quota.refresh()

    def on_data_table_row_selected(self) -> None:
        self.action_explain()

    @work
    async def action_explain(self) -> None:
        chosen = self._turns.chosen
        if self.focused is self._sessions:
            turns = (entry["turn"] for entry in self._history["turns"])
            chosen = next((turn["id"] for turn in turns if turn["session"] == self._sessions.chosen), None)
        if chosen is None:
            self.notify("There is no recent turn to explain.")
            return
        answer = await self._run_action(why_actions.explain, turn=int(chosen))
        if answer:
            text = await asyncio.to_thread(_explanation, answer, min(96, self.size.width) - 4)
            self.push_screen(ExplanationDialog(text))


def _explanation(answer: Data, width: int) -> Text:
    from pitap.features.insight import explanation
    from pitap.util.render import render

    view = explanation.view(msgspec.convert(answer, explanation.Explanation))
    return Text.from_ansi(render(view, width=width, color=True))
