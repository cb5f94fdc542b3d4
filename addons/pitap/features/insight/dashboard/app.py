"""The dashboard's screen and keys."""

import asyncio
import time
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Footer, Static

from pitap.app.tiers.names import tier_name
from pitap.cli.actions import Deferred, Runner
from pitap.cli.commands.tier import TIERS
from pitap.features.insight import labels, session_report
from pitap.features.insight.commands import direct
from pitap.features.insight.dashboard import panels
from pitap.features.insight.dashboard.widgets import ChoiceDialog, ExplanationDialog, Listing, Panel
from pitap.features.insight.selection import Selection
from pitap.features.insight.snapshot import History, Snapshot
from pitap.features.insight.tally import Summary
from pitap.store.tables.sessions import ListedSession
from pitap.util.errors import PitapError
from pitap.util.text import plain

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
# A reading that comes without a turn moves the sessions' shares of the quota too.
_SHARES_SECONDS = 30
# Ended sessions fill the list up to this many rows.
_SESSION_ROWS = 4


class Dashboard(App[None]):
    """Live sessions, quota, speed and turns, with keys to change the tier."""

    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (84, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]  # noqa: RUF012
    CSS = """
        #charts { height: 32%; max-height: 16; }
        .-short #charts { height: 4; }
        Panel, Listing { border: round $foreground 30%; border-title-color: $foreground; }
        Panel { padding: 0 1; height: 100%; text-wrap: nowrap; text-overflow: ellipsis; }
        #quota { width: 2fr; min-width: 58; }
        #speed { width: 1fr; }
        .-narrow #speed { display: none; }
        #sessions { height: auto; max-height: 40%; }
        #turns { height: 1fr; }
        Listing { scrollbar-size: 1 1; background: $background; }
        Listing:focus { border: round $primary; }
        ModalScreen { align: center middle; }
        .dialog { width: 96; max-width: 100%; height: auto; border: round $primary; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,ctrl+c", "quit", "Quit"),
        Binding("f", "fast", "Fast"),
        Binding("t", "tier", "Tier"),
        Binding("e", "explain", "Explain"),
        Binding("s", "focus_next", "Switch list"),
        Binding("w", "window", "Plot"),
    ]
    AUTO_FOCUS = "#turns, OptionList"

    def __init__(self) -> None:
        super().__init__()
        self._summary = Static(id="summary")
        self._quota = Panel(id="quota")
        self._quota.border_title = "Codex quota"
        self._speed = Panel(id="speed")
        self._speed.border_title = "Speed"
        self._sessions = Listing("Sessions", panels.DISPENSABLE_OF_SESSIONS, "sessions")
        self._turns = Listing("Recent turns", panels.DISPENSABLE_OF_TURNS, "turns")
        self._snapshot: Snapshot | None = None
        self._history = History("", [], Summary())
        self._listed: list[ListedSession] = []
        # What the list of sessions was made from.
        self._listed_from: object = None
        self._plotted_window = 0

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self._sessions
        yield Horizontal(self._quota, self._speed, id="charts")
        yield self._turns
        yield Footer()

    @work
    async def on_mount(self) -> None:
        while True:
            pause: float = _POLL_SECONDS_WITHOUT_DAEMON
            try:
                snapshot = await asyncio.to_thread(self._fetch)
            except (PitapError, OSError) as error:
                self._summary.update(Text(plain(str(error)), "bold red"))
            else:
                self._show(snapshot)
                if snapshot.daemon:
                    pause = _POLL_SECONDS
            await asyncio.sleep(pause)

    def _fetch(self) -> Snapshot:
        """Ask the daemon what is new. The sessions' figures are worked out here, to spare it."""
        snapshot = msgspec.convert(Runner().data(top_actions.snapshot, seen=self._history.version), Snapshot)
        self._history = snapshot.history or self._history
        basis = (self._history.version, snapshot.running, time.monotonic() // _SHARES_SECONDS)
        if basis != self._listed_from:
            # In a steady order, so that a key does not land on a session that has just moved there.
            running = sorted(snapshot.running, key=lambda session: session.id, reverse=True)
            report = direct.read(lambda db: session_report.read(db, running, Selection(), _SESSION_ROWS))
            self._listed = report.sessions
            self._listed_from = basis
        return snapshot

    def _show(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        now = snapshot.now
        turns = self._history.turns
        self._summary.update(panels.summary(snapshot, self._history.today))
        self._quota.draw = lambda *size: panels.quota(snapshot.windows, self._plotted_window, now, *size)
        self._quota.refresh()
        self._speed.draw = lambda *size: panels.speed(turns, *size)
        self._speed.refresh()
        sessions = panels.session_rows(self._listed, snapshot, turns, self.size.width)
        self._sessions.show(sessions, follow_top=False)
        self._turns.show({str(each.turn.id): panels.turn_row(each, now) for each in turns}, follow_top=True)

    async def _run_action(self, action: Action[..., Any], *, yes: bool = False, **parameters: Any) -> Any:
        try:
            return await asyncio.to_thread(Runner(yes=yes).data, action, **parameters)
        except (PitapError, OSError) as error:
            self.notify(plain(str(error)), severity="error", markup=False)

    def _chosen_session(self) -> ListedSession | None:
        """The session under the cursor, while that list has the focus."""
        if self.focused is not self._sessions:
            return None
        return next((session for session in self._listed if session.id == self._sessions.chosen), None)

    def _price_note(self, tier: str) -> str:
        return self._snapshot.price_notes.get(tier, "") if self._snapshot else ""

    async def _change_tier(
        self, session: ListedSession | None, action: Action[..., Any], **parameters: Any
    ) -> None:
        """Run a tier action for a session, or for everywhere, and say what came of it."""
        if session and session.state == "ended":
            self.notify("That session has ended.")
            return
        state = await self._run_action(action, session=session.id if session else None, **parameters)
        if not state:
            return
        scope = "by this project's settings" if state["source"] == "project" else _scope(session)
        self.notify(
            f"Tier {tier_name(state['tier'])} {scope}. {self._price_note(state['tier'])}", markup=False
        )

    @work
    async def action_fast(self) -> None:
        await self._change_tier(self._chosen_session(), tier_actions.toggle)

    @work
    async def action_tier(self) -> None:
        session = self._chosen_session()
        options = {tier: f"{tier_name(tier):<10}{self._price_note(tier)}" for tier in TIERS}
        tier = await self.push_screen_wait(ChoiceDialog(f"Tier {_scope(session)}", options))
        if tier == "ultrafast":
            answers = {"no": "No", tier: "Yes, use it"}
            tier = await self.push_screen_wait(ChoiceDialog(self._price_note(tier), answers))
        if tier in TIERS:
            await self._change_tier(session, tier_actions.set, tier=tier, yes=True)

    def action_window(self) -> None:
        self._plotted_window += 1
        self._quota.refresh()

    def on_data_table_row_selected(self) -> None:
        self.action_explain()

    @work
    async def action_explain(self) -> None:
        chosen: int | str | None = self._turns.chosen
        if self.focused is self._sessions:
            turns = (each.turn for each in self._history.turns)
            chosen = next((turn.id for turn in turns if turn.session == self._sessions.chosen), None)
        if chosen is None:
            self.notify("There is no recent turn to explain.")
            return
        answer = await self._run_action(why_actions.explain, turn=int(chosen))
        if answer:
            text = await asyncio.to_thread(_explanation, answer, min(96, self.size.width) - 4)
            self.push_screen(ExplanationDialog(text))


def _scope(session: ListedSession | None) -> str:
    if session is None:
        return "everywhere"
    return f"for session {labels.shortened(session.title or session.short_id, 30)}"


def _explanation(answer: object, width: int) -> Text:
    from pitap.features.insight import explanation
    from pitap.util.render import render

    view = explanation.view(msgspec.convert(answer, explanation.Explanation))
    return Text.from_ansi(render(view, width=width, color=True))
