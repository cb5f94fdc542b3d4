"""The day's dollars on API keys, from every process that shares the ledger."""

import asyncio
import sqlite3
import time
from dataclasses import dataclass

from pitap.app.hub import Hub
from pitap.app.turns import Turns
from pitap.features.budget.limits import Gauge
from pitap.util.errors import PitapError
from pitap.util.periods import Period, day_of
from pitap.wire.turn import Exchange, Turn

# With this many turns kept in memory, the ledger is read in order to drop them.
_MOST_UNREAD = 200
# One statement, so that the sum holds exactly the rows up to the id.
_QUERY = """
    SELECT total(cost_usd), total(cost_usd * cost_is_estimate), count(*) FILTER (
        WHERE cost_usd IS NULL AND outcome != 'failed' AND kind != 'handshake'
    ), (SELECT coalesce(max(id), 0) FROM turns)
    FROM turns WHERE started_at >= ? AND started_at < ? AND login = 'api_key'
"""


@dataclass(frozen=True)
class Totals:
    """The sums of one day's rows."""

    dollars: float = 0.0
    # The part of the dollars that is estimated.
    estimated: float = 0.0
    # The calls that have no price, and so cannot be counted.
    unpriced: int = 0


class Spending:
    """The ledger's sum as last read, plus this process's turns that were not in it yet."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._day: Period | None = None
        self._stored = Totals()
        self._unread: list[Turn] = []
        self._reading: asyncio.Task[None] | None = None
        # Why the ledger could not be read last time.
        self.problem: str | None = None

    @property
    def is_known(self) -> bool:
        """Whether the ledger has been read for today."""
        return self._day is not None and time.time() in self._day

    def today(self) -> Totals:
        """What the turns that have ended cost."""
        day = day_of(time.time())
        stored = self._stored if self._day == day else Totals()
        unread = [turn for turn in self._unread if turn.started_at in day]
        dollars = stored.dollars + sum(turn.cost_usd or 0 for turn in unread)
        estimated = stored.estimated + sum(turn.cost_usd or 0 for turn in unread if turn.cost_is_estimate)
        return Totals(round(dollars, 8), round(estimated, 8), stored.unpriced + sum(map(is_unpriced, unread)))

    def gauge(self) -> Gauge:
        """Today's dollars, which start afresh at midnight."""
        return Gauge("dollars", self.today().dollars, day_of(time.time()).until)

    def reserved(self) -> float:
        """What the turns in flight are likely to cost."""
        turns = self._hub.service(Turns)
        billed = [live.exchange for live in turns.in_flight if live.exchange.turn.login == "api_key"]
        return round(sum(turns.estimated_cost(exchange) or 0 for exchange in billed), 8)

    def count(self, exchange: Exchange) -> None:
        """Take in a turn that has ended."""
        if exchange.turn.login != "api_key":
            return
        self._unread.append(exchange.turn)
        if len(self._unread) % _MOST_UNREAD == 0:
            self.read()

    def read(self) -> asyncio.Task[None]:
        """Read the ledger afresh, unless that is under way. A failure is left in `problem`."""
        if not self._reading or self._reading.done():
            self._reading = self._hub.spawn(self._read(), "budget")
        return self._reading

    async def _read(self) -> None:
        day = day_of(time.time())
        totals = Totals()
        last_id = 0
        try:
            if self._hub.paths.ledger.exists():
                totals, last_id = await self._hub.ledger.read(lambda db: _select(db, day))
        except (PitapError, OSError) as error:
            self.problem = str(error)
            self._hub.faults.report("budget", error)
            return
        self.problem = None
        self._day = day
        self._stored = totals
        self._unread = [turn for turn in self._unread if turn.id is None or turn.id > last_id]


def is_unpriced(turn: Turn) -> bool:
    """Whether an API key was probably billed for a call whose cost is unknown."""
    is_billed = turn.login == "api_key" and turn.outcome != "failed" and turn.kind != "handshake"
    return is_billed and turn.cost_usd is None


def _select(db: sqlite3.Connection, day: Period) -> tuple[Totals, int]:
    dollars, estimated, unpriced, last_id = db.execute(_QUERY, (day.since, day.until)).fetchone()
    return Totals(dollars, estimated, unpriced), last_id
