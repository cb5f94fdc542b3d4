"""The life of a turn: edit the request, follow the answer, price it and record it."""

import time
from collections.abc import Mapping
from dataclasses import replace

from pitap.app.hub import Hub
from pitap.app.tiering import ROUTING_HINT, Tiering
from pitap.core import prices
from pitap.core.bounded import remember
from pitap.core.draft import Draft
from pitap.core.errors import Refused
from pitap.core.loose import name, parse_object
from pitap.core.payload import Payload
from pitap.core.ring import Ring
from pitap.core.session import Session
from pitap.core.tracker import Tracker
from pitap.core.turn import Change, Closer, Exchange, Origin, Turn
from pitap.store.tables import turns

_REMEMBERED_LAUNCHES = 1000


class Turns:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._tiering = hub.service(Tiering)
        self._session_of_launch: dict[str, str] = {}
        self.recent = Ring()
        self.in_flight: set[LiveTurn] = set()

    def draft(self, origin: Origin, payload: Payload) -> Draft:
        """The edits for one request. If one of them fails, there are none. Raises Refused."""
        with self._hub.settings.steady():
            return self._draft(self._locate(origin, payload), payload)

    def _draft(self, origin: Origin, payload: Payload) -> Draft:
        session = self._hub.sessions.get(origin.session)
        settings = self._hub.settings.get(origin.project)
        unedited = self._tiering.why_unedited(origin.client, origin.host)
        editable = unedited is None

        def untouched(*notes: str) -> Draft:
            return Draft(payload, origin, session, settings, payload.text("model"), editable, notes=[*notes])

        draft = untouched()
        try:
            for edit in (self._tiering.edit_tier, self._tiering.edit_verbosity, *self._hub.edits):
                edit(draft)
        except Refused:
            raise
        except Exception as error:
            self._hub.faults.report("edit", error)
            return untouched("an edit failed, so the request went as it came; see `pitap status`")
        return untouched(unedited) if unedited else draft

    def handshake_hint(self, origin: Origin, headers: Mapping[str, str]) -> Change | None:
        """The routing hint for a new WebSocket. No frame has named a model yet, so the last known is used."""
        own = headers.get(ROUTING_HINT)
        session = self._hub.sessions.get(origin.session)
        model = own.partition(";")[0].removeprefix("model=") if own else session and session.model
        if not model or self._tiering.why_unedited(origin.client, origin.host):
            return None
        origin = replace(origin, project=(session and session.project) or origin.project)
        draft = Draft(Payload(b"{}"), origin, session, self._hub.settings.get(origin.project), model)
        self._tiering.edit_tier(draft)
        hint = draft.headers.get(ROUTING_HINT)
        return Change(ROUTING_HINT, own, hint) if hint else None

    def _locate(self, origin: Origin, payload: Payload) -> Origin:
        """Fill in the session and the project, where the headers do not give them."""
        session_id = origin.session
        # pi's compaction requests carry no cache key, and no session id or a made-up one.
        stray = "prompt_cache_key" not in payload.members and not self._hub.sessions.get(session_id)
        if stray and origin.client == "pi" and origin.launch:
            session_id = self._session_of_launch.get(origin.launch, session_id)
        session = self._hub.sessions.get(session_id)
        project = session.project if session and session.project else origin.project
        return replace(origin, session=session_id, project=project)

    def note_launch(self, launch: str, session_id: str) -> None:
        """Record which session a launched pi is in."""
        remember(self._session_of_launch, launch, session_id, _REMEMBERED_LAUNCHES)

    def begin(self, origin: Origin, sent: Payload | None, draft: Draft | None = None) -> LiveTurn:
        """Start following a request that is about to go upstream."""
        turn = Turn(
            time.time(),
            session=origin.session,
            project=str(origin.project) if origin.project else None,
            client=origin.client,
            login=origin.login,
            account=origin.account,
            host=origin.host,
            transport=origin.transport,
            cost_is_equivalent=origin.login != "api_key",
        )
        exchange = Exchange(turn, origin, payload=sent)
        if sent:
            _describe(turn, sent)
        if draft:
            turn.tier_requested = draft.tier_requested
            exchange.changes, exchange.notes = draft.changes, draft.notes
        live = LiveTurn(self._hub, self, exchange, self._enter_session(exchange))
        self.in_flight.add(live)
        self.recent.put(exchange, (draft.settings if draft else self._hub.settings.get()).history)
        return live

    def _enter_session(self, exchange: Exchange) -> Session | None:
        origin = exchange.origin
        if not origin.session:
            return None
        if origin.launch:
            self.note_launch(origin.launch, origin.session)
        session = self._hub.sessions.touch(origin.session)
        session.client, session.project = origin.client, origin.project
        session.model, session.host, session.login = (
            exchange.turn.model or session.model,
            origin.host,
            origin.login,
        )
        session.account = origin.account or session.account
        session.in_flight = exchange
        return session


class LiveTurn:
    """A turn in flight. No method raises: the answer must reach the client whatever happens here."""

    def __init__(self, hub: Hub, owner: Turns, exchange: Exchange, session: Session | None) -> None:
        self.exchange = exchange
        self.ended = False
        self._hub = hub
        self._owner = owner
        self._session = session
        self._tracker = Tracker(exchange, time.monotonic())
        self._listeners = hub.signals.by_event_type

    def announce(self) -> None:
        self._hub.signals.turn_started.send(self.exchange)

    def event(self, data: bytes) -> None:
        if self.ended:
            return
        try:
            event_type = self._tracker.event(data, time.monotonic())
            if signal := self._listeners.get(event_type):
                signal.send(self.exchange, data)
            if self.exchange.turn.outcome:
                self._record()
        except Exception as error:
            self._hub.faults.report("observer", error)

    def body(self, data: bytes) -> None:
        if not self.ended:
            self._tracker.body(data, time.monotonic())
            if self.exchange.turn.outcome == "failed":
                self._hub.signals.event("error").send(self.exchange, data)
            self._record()

    def close(self, by: Closer, code: int | None = None, error: str | None = None) -> None:
        if not self.ended:
            self._tracker.close(by, time.monotonic(), code, error)
            self._record()

    def lose_sight(self) -> None:
        """The answer went on to the client, but pitap could not read it to its end."""
        if not self.ended:
            self._tracker.unread(time.monotonic())
            self._record()

    def _record(self) -> None:
        hub, turn = self._hub, self.exchange.turn
        self.ended = True
        self._owner.in_flight.discard(self)
        if self._session and self._session.in_flight is self.exchange:
            self._session.in_flight = None
        try:
            settings = hub.settings.get()
            turn.cost_usd = prices.cost(turn, settings)
            self._owner.recent.put(self.exchange, settings.history)
        except Exception as error:
            hub.faults.report("observer", error)
        hub.ledger.write(lambda db: turns.insert(db, turn))
        hub.signals.turn_ended.send(self.exchange)


def _describe(turn: Turn, sent: Payload) -> None:
    turn.model = name(sent.text("model"))
    turn.tier_sent = name(sent.text("service_tier"))
    turn.effort = name(parse_object(bytes(sent.members.get("reasoning", b""))).get("effort"))
    turn.continued = sent.text("previous_response_id") is not None
    turn.request_bytes = len(sent.body)
    if bytes(sent.members.get("generate", b"")) == b"false":
        turn.kind = "prewarm"
