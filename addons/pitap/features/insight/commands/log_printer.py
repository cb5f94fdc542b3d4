"""Prints `pitap log` as it is read, so that a long one takes no more memory than a short one."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from pitap.cli import actions, control
from pitap.features.insight import labels, prompt_log, turn_log
from pitap.features.insight.commands import direct
from pitap.features.insight.commands.filters import Filters, select
from pitap.features.insight.log_view import PromptView, TurnView, View
from pitap.features.insight.selection import Selection
from pitap.util.session_names import NoSuchSession

# Longer than the daemon takes to note a turn's cache miss.
_POLL_SECONDS = 0.5


class LogPrinter:
    """One run of the command."""

    def __init__(self, filters: Filters, limit: int, *, as_json: bool) -> None:
        self._filters = filters
        self._limit = limit
        self._as_json = as_json
        self._running = direct.running_sessions()
        self._columns: Sequence[str] = turn_log.JSON_COLUMNS if as_json else TurnView.COLUMNS

    def print_turns(self) -> None:
        self._print(
            TurnView(actions.terminal_width(), color=actions.wants_color()),
            lambda db, selection: turn_log.read(db, self._columns, selection, self._limit),
            turn_log.as_object,
        )

    def print_prompts(self) -> None:
        self._print(
            PromptView(actions.terminal_width(), color=actions.wants_color()),
            lambda db, selection: prompt_log.read(db, selection, self._limit),
            lambda prompt: prompt,
        )

    def _print[T](
        self,
        view: View[T],
        read: Callable[[sqlite3.Connection, Selection], Iterable[T]],
        as_object: Callable[[T], object],
    ) -> None:
        def print_rows(db: sqlite3.Connection) -> None:
            rows: Iterable[T] = ()
            try:
                rows = read(db, select(db, self._filters, self._running))
            except NoSuchSession as error:
                control.warn(str(error))
            if self._as_json:
                direct.print_lines(direct.json_array(map(as_object, rows)))
                return
            direct.print_lines(view.lines(db, rows))
            direct.print_lines([self._why_empty()] if view.is_empty else view.notes())

        direct.read(print_rows)

    def _why_empty(self) -> str:
        if any(self._filters.values()):
            return "No turn matches."
        return labels.NO_TURNS

    def follow(self) -> NoReturn:
        """Print the last turns, then each new one, until interrupted."""
        view = TurnView(actions.terminal_width(), color=actions.wants_color(), is_open_ended=True)

        def print_rows(db: sqlite3.Connection, rows: Iterable[turn_log.Row]) -> None:
            if self._as_json:
                direct.print_lines(direct.json_lines(map(turn_log.as_object, rows)))
            else:
                direct.print_lines(view.lines(db, rows))

        def print_last(db: sqlite3.Connection) -> int:
            print_rows(db, turn_log.read(db, self._columns, selection, self._limit))
            return turn_log.last_id(db)

        def print_new(db: sqlite3.Connection) -> int:
            if stored > printed:
                print_rows(db, turn_log.read_between(db, self._columns, selection, printed, stored))
            return turn_log.last_id(db)

        selection = direct.read(lambda db: select(db, self._filters, self._running))
        printed = direct.read(print_last)
        stored = printed
        if view.is_empty and not self._as_json:
            control.warn("Waiting for turns. Ctrl+C ends this.")
        # A turn is printed one poll after it was first seen, when its notes have been written too.
        while True:
            time.sleep(_POLL_SECONDS)
            latest = direct.read(print_new)
            printed = stored
            stored = latest
