"""Keeps the transcripts of all sessions within the memory limit, away from the event loop."""

import asyncio
import copy
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from pitap.app.hub import Hub
from pitap.app.prices import costs
from pitap.app.turns import Turns
from pitap.features.context import parts
from pitap.features.context.intake import Intake
from pitap.features.context.recordings import Recordings
from pitap.features.context.records import Cursor, RecordedRequest, Streaming, Update
from pitap.features.context.transcript import NotKept, Transcript
from pitap.settings import Settings
from pitap.settings.proxy import HistorySettings
from pitap.util.errors import PitapError
from pitap.wire import answer, content
from pitap.wire.tracker import MAX_KEPT
from pitap.wire.turn import Exchange

# The id of the one transcript for all requests that name no session.
NO_SESSION = ""
# A turn starts and ends when the event loop is busiest, so the work waits until that has gone by.
_DELAY_SECONDS = 0.25
_MOST_WAITING_BYTES = 16 * 2**20
# The share of `history.payload_megabytes` that sessions may take. Raw requests get what they leave.
_MEMORY_SHARE = 0.75
# The share of that for all but the texts, so that the remains of old sessions cannot crowd these out.
_RECORDS_SHARE = 0.4
# This many of the latest sessions may go beyond it.
_SPARED_SESSIONS = 3


@dataclass
class _Kept:
    """A session in memory."""

    intake: Intake
    # How much of it is on disk. None if the file has to be written afresh.
    saved: Cursor | None = None
    in_flight: dict[Exchange, RecordedRequest] = field(default_factory=dict)


class History:
    """Follows every conversation. One worker thread owns the transcripts, and keeps the turns in order."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._worker = ThreadPoolExecutor(1, "history")
        self._recordings = Recordings(hub.paths.state / "recordings")
        self._ring = hub.service(Turns).recent
        # The least recently used first.
        self._sessions: dict[str, _Kept] = {}
        self._finished_items: dict[Exchange, list[bytes]] = {}
        self._waiting: list[Callable[[], None]] = []
        self._waiting_bytes = 0
        self._timer: asyncio.TimerHandle | None = None
        self.on_ended: list[Callable[[Transcript, RecordedRequest, Exchange], None]] = []
        """Called in the worker thread with each request that has ended."""

    def start(self) -> None:
        """Begin to follow the daemon's traffic."""
        hooks = self._hub.hooks
        hooks.turn_started.connect(self._started)
        hooks.event("response.output_item.done").connect(self._item_done)
        hooks.turn_ended.connect(self._ended)
        self._hub.every(3600, self._prune_recordings, "recordings")
        self._hub.closing.push_async_callback(self.catch_up)

    async def catch_up(self) -> None:
        """Wait until every turn so far has been taken in."""
        await self._run(lambda: None)

    async def read[T](self, session: str, reader: Callable[[Transcript], T], *, texts: bool = True) -> T:
        """Run `reader` on a session's transcript, in the worker thread. Raises NotKept.

        With `texts`, those that were dropped from memory are first fetched from the recording.
        """
        # A turn gets its id when it is stored.
        await self._hub.ledger.settle()
        return await self._run(partial(self._read, session, reader, texts, self._hub.settings.get().history))

    async def update(self, session: str, cursor: Cursor) -> Update:
        """What is new in a session, with the answers that are streaming. Raises NotKept."""

        def reader(transcript: Transcript) -> Update:
            update = transcript.since(cursor)
            in_flight = self._sessions[session].in_flight
            update.streaming = [self._streaming(*pair) for pair in in_flight.items()]
            # The worker goes on changing these while the update is being encoded.
            update.requests = [one if one.ended else copy.copy(one) for one in update.requests]
            return update

        return await self.read(session, reader, texts=not cursor.items)

    async def kept(self, sessions: list[str]) -> list[str]:
        """Those of these sessions that are in memory or recorded."""
        return await self._run(
            lambda: [one for one in sessions if one in self._sessions or self._recordings.has(one)]
        )

    # On the event loop.

    def _started(self, exchange: Exchange) -> None:
        if exchange.payload and exchange.turn.kind in ("turn", "prewarm"):
            self._finished_items[exchange] = []
            self._queue(partial(self._begin, exchange), len(exchange.payload.body))

    def _item_done(self, exchange: Exchange, event: bytes) -> None:
        if exchange in self._finished_items:
            self._finished_items[exchange].append(event)

    def _ended(self, exchange: Exchange) -> None:
        finished_items = self._finished_items.pop(exchange, None)
        if finished_items is not None:
            settings = self._hub.settings.get()
            self._queue(partial(self._end, exchange, finished_items, settings), exchange.event_bytes)

    def _queue(self, job: Callable[[], None], size: int) -> None:
        self._waiting.append(job)
        self._waiting_bytes += size
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self._hand_over()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_DELAY_SECONDS, self._hand_over)

    def _hand_over(self) -> None:
        if self._timer:
            self._timer.cancel()
        for job in self._waiting:
            self._worker.submit(self._guarded, job)
        self._waiting = []
        self._waiting_bytes = 0
        self._timer = None

    async def _run[T](self, job: Callable[[], T]) -> T:
        self._hand_over()
        return await asyncio.wrap_future(self._worker.submit(job))

    async def _prune_recordings(self) -> None:
        await self._run(partial(self._recordings.prune, self._hub.settings.get().history))

    # In the worker thread.

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._hub.faults.report("history", error)

    def _read[T](
        self, session: str, reader: Callable[[Transcript], T], texts: bool, limits: HistorySettings
    ) -> T:
        if session not in self._sessions and not self._recordings.has(session):
            raise NotKept("This session")
        intake = self._open(session).intake
        if texts and intake.has_dropped_texts and self._recordings.has(session):
            intake.restore_texts(self._recordings.load(session)[0])
        try:
            return reader(intake.transcript)
        finally:
            self._trim(limits)

    def _open(self, session: str) -> _Kept:
        """A session from memory, from its recording, or else new."""
        kept = self._sessions.pop(session, None)
        if not kept:
            transcript, is_intact = self._recordings.load(session)
            saved = transcript.cursor if is_intact else None
            for request in transcript.requests:
                request.ended = True
            kept = _Kept(Intake(transcript, self._hub.secrets), saved)
        self._sessions[session] = kept
        return kept

    def _begin(self, exchange: Exchange) -> None:
        assert exchange.payload
        kept = self._open(exchange.turn.session or NO_SESSION)
        kept.in_flight[exchange] = kept.intake.begin(exchange, exchange.payload)

    def _end(self, exchange: Exchange, finished_items: list[bytes], settings: Settings) -> None:
        turn = exchange.turn
        kept = self._open(turn.session or NO_SESSION)
        request = kept.in_flight.pop(exchange, None)
        if not request:
            return
        events = exchange.events
        if finished_items and (turn.outcome == "completed" or exchange.event_bytes >= MAX_KEPT):
            events = finished_items
        error = answer.error_message(exchange.events) if turn.outcome == "failed" else None
        kept.intake.end(request, exchange, answer.items(events), error)
        if rates := costs.rates(turn, settings):
            request.rates = (rates.cached, rates.cache_write, rates.input)
            request.output_rate = rates.output
        for listener in self.on_ended:
            self._guarded(partial(listener, kept.intake.transcript, request, exchange))
        if settings.history.record:
            self._guarded(partial(self._record, kept, settings.history))
        self._trim(settings.history)

    def _record(self, kept: _Kept, limits: HistorySettings) -> None:
        # The turn gets its id when the ledger has stored it.
        if not self._hub.ledger.is_stuck:
            self._hub.ledger.flush()
        try:
            kept.saved = self._recordings.save(kept.intake.transcript, kept.saved, limits)
        except OSError as error:
            kept.saved = None
            raise PitapError(f"A session could not be recorded: {error.strerror}.") from None
        self._recordings.prune(limits)

    def _room_for_records(self, budget: int) -> float:
        """The records of the last few sessions may take the whole budget; those of more, only a share."""
        if len(self._sessions) > _SPARED_SESSIONS:
            return budget * _RECORDS_SHARE
        return budget

    def _trim(self, limits: HistorySettings) -> None:
        """Make the sessions fit, the least recently used first. `why` and `context` need no texts."""
        budget = int(limits.payload_megabytes * 2**20 * _MEMORY_SHARE)
        records = sum(kept.intake.size - kept.intake.text_bytes for kept in self._sessions.values())
        while records > self._room_for_records(budget):
            forgotten = self._sessions.pop(next(iter(self._sessions))).intake
            records -= forgotten.size - forgotten.text_bytes
        size = sum(kept.intake.size for kept in self._sessions.values())
        for kept in self._sessions.values():
            if limits.payloads:
                size -= kept.intake.drop_texts(size - budget)
            else:
                size -= kept.intake.drop_all_words()
        self._ring.reserved_bytes = size

    def _streaming(self, exchange: Exchange, request: RecordedRequest) -> Streaming:
        values = content.redacted(answer.items(list(exchange.events)), self._hub.secrets)
        return Streaming(request.index, [parts.item_of(value, -1, {}) for value in values])
