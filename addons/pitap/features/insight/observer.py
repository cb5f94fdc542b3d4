"""Notes, for each turn, what `pitap why` will need once the turn's texts are gone."""

import sqlite3
import time

from pitap.app.hub import Hub
from pitap.app.signals import Notice
from pitap.features.context import prefix
from pitap.features.context.history import History
from pitap.features.context.records import RecordedRequest
from pitap.features.context.transcript import Transcript
from pitap.features.insight import asking, misses, tables
from pitap.features.insight.diagnosis import swapped_model
from pitap.features.insight.evidence import Evidence
from pitap.util.bounded import remember
from pitap.util.fields import member, number, parse_object
from pitap.wire.apis import CONVERSATIONS
from pitap.wire.turn import Exchange, Origin

_REMEMBERED = 1000
# A later time is taken for a mistake.
_LONGEST_WAIT_SECONDS = 400 * 86400


class Observer:
    """Writes each turn's evidence to the ledger, and tells pi when another model answers."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._history = hub.service(History)
        self._told: dict[str | None, str] = {}

    def start(self) -> None:
        """Begin to follow the daemon's traffic."""
        hooks = self._hub.hooks
        hooks.turn_ended.connect(self._tell_of_other_model)
        hooks.refused.connect(self._note_refusal)
        self._history.on_ended.append(self._note_evidence)
        asking.CauseAsker().connect(hooks)

    async def catch_up(self) -> None:
        """Wait until the evidence of every ended turn is queued for the ledger."""
        await self._history.catch_up()

    def _tell_of_other_model(self, exchange: Exchange) -> None:
        session = exchange.turn.session
        swap = swapped_model(exchange.turn)
        if swap and self._told.get(session) != swap.text:
            remember(self._told, session, swap.text, _REMEMBERED)
            self._hub.hooks.notice.send(Notice(swap.text, session))

    def _note_refusal(self, origin: Origin, message: str) -> None:
        if origin.api in CONVERSATIONS:
            refusal = tables.Refusal(origin.session or "", time.time(), message)
            self._hub.ledger.write(lambda db: tables.insert_refusal(db, refusal))

    def _note_evidence(self, transcript: Transcript, request: RecordedRequest, exchange: Exchange) -> None:
        """Runs in the history's thread."""
        evidence = Evidence(aside=request.aside, effort=request.effort)
        evidence.retry_at = _retry_at(exchange)
        evidence.reported_cause = asking.reported_cause(exchange)
        if request.rates:
            cached, written, other = request.rates
            evidence.savings = round(written - cached, 6), round(other - cached, 6)
        previous = None if request.previous is None else transcript.requests[request.previous]
        if previous:
            evidence.difference = prefix.difference(transcript, previous, request)
            evidence.new_cache_key = previous.cache_key != request.cache_key

        def store(db: sqlite3.Connection) -> None:
            # Both turns were queued before this write, so by now they have their ids.
            evidence.previous_id = previous.turn.id if previous else None
            if request.turn.id:
                tables.insert(db, request.turn.id, evidence)
                misses.record(db, request.turn.id)

        self._hub.ledger.write(store)


def _retry_at(exchange: Exchange) -> float | None:
    """When a rejected request can be made again, if the service said."""
    if exchange.turn.outcome != "failed" or not exchange.events:
        return None
    event = parse_object(exchange.events[-1])
    error = member(event, "error") or member(member(event, "response"), "error")
    headers = {name.lower(): value for name, value in exchange.response_headers}
    started_at = exchange.turn.started_at
    wait = number(error.get("resets_in_seconds")) or number(headers.get("retry-after"))
    if resets_at := number(error.get("resets_at")):
        wait = resets_at - started_at
    if wait and 0 < wait < _LONGEST_WAIT_SECONDS:
        return started_at + wait
    return None
