"""The life of a paid call, proxied or pitap's own: edit it, admit it, price it and record it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.prices import costs
from pitap.app.recent_exchanges import RecentExchanges
from pitap.app.tiers.tiering import ROUTING_HINT, Tiering
from pitap.store.tables import turns
from pitap.util.bounded import remember
from pitap.util.errors import Refused
from pitap.util.fields import name, parse_object
from pitap.wire import estimates
from pitap.wire.apis import CONVERSATIONS
from pitap.wire.hosts import OWN_CLIENT
from pitap.wire.payload import Payload
from pitap.wire.turn import Change, Exchange, Origin, Turn

_REMEMBERED_LAUNCHES = 1000
# It leaves out the cause: pi retries an error that holds a number like an HTTP status, as a line number may.
_UNCHECKED = "pitap: your limits could not be checked, so nothing was sent. See `pitap status`."


class Turns:
    """Starts and records every paid call.

    A caller awaits `prepare`, may `draft`, and then calls `begin`, or `follow` for a call of pitap's own.
    """

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._tiering = hub.service(Tiering)
        self._estimator = estimates.Estimator()
        self._session_of_launch: dict[str, str] = {}
        self.recent = RecentExchanges()
        self.in_flight: set[LiveTurn] = set()

    async def prepare(self, origin: Origin) -> None:
        """Let the hooks fetch what they need to decide on a call. Never raises."""
        for prepare in (self._refresh_settings, *self._hub.hooks.prepare):
            try:
                await prepare(origin)
            except Exception as error:
                self._hub.faults.report("prepare", error)

    async def _refresh_settings(self, origin: Origin) -> None:
        await self._hub.settings.refresh(origin.project)

    def locate(self, origin: Origin, payload: Payload | None) -> Origin:
        """Fill in the model, and the session and the project where the headers do not give them."""
        if payload:
            origin = replace(origin, model=name(payload.text("model")))
        session_id = origin.session
        # On Chat Completions, pi names its session in the cache key alone.
        if payload and not session_id and origin.client == "pi" and origin.api == "chat":
            session_id = name(payload.text("prompt_cache_key"))
        # pi's compaction requests carry no cache key, and no session id or a made-up one.
        has_key = payload is not None and "prompt_cache_key" in payload.members
        is_unknown = not self._hub.sessions.get(session_id)
        if is_unknown and origin.client == "pi" and origin.launch:
            if not has_key:
                session_id = self._session_of_launch.get(origin.launch, session_id)
            elif session_id:
                self._hub.sessions.adopt(session_id, origin.launch)
        session = self._hub.sessions.get(session_id)
        if session and session.project:
            return replace(origin, session=session_id, project=session.project)
        return replace(origin, session=session_id)

    def note_launch(self, launch: str, session_id: str) -> None:
        """Record which session a launched pi is in."""
        remember(self._session_of_launch, launch, session_id, _REMEMBERED_LAUNCHES)

    def draft(self, origin: Origin, payload: Payload) -> Draft:
        """The edits for one request. Raises whatever an edit raises."""
        session = self._hub.sessions.get(origin.session)
        settings = self._hub.settings.get(origin.project)
        why_unedited = self._tiering.why_unedited(origin.client, origin.host)
        draft = Draft(payload, origin, session, settings, payload.text("model"), editable=not why_unedited)
        if why_unedited:
            draft.notes.append(why_unedited)
            return draft
        for edit in self._edits(origin):
            edit(draft)
        return draft

    def _edits(self, origin: Origin) -> list[Callable[[Draft], None]]:
        if origin.api == "responses":
            return [self._tiering.edit_tier, self._tiering.edit_verbosity, *self._hub.hooks.edit]
        if origin.api == "chat":
            return [self._tiering.edit_tier]
        return []

    def handshake_hint(self, origin: Origin, headers: Mapping[str, str]) -> Change | None:
        """The routing hint for a new WebSocket. No frame has named a model yet, so the last known is used."""
        clients_hint = headers.get(ROUTING_HINT)
        session = self._hub.sessions.get(origin.session)
        model = session and session.model
        if clients_hint:
            model = clients_hint.partition(";")[0].removeprefix("model=")
        if not model or self._tiering.why_unedited(origin.client, origin.host):
            return None
        origin = replace(origin, project=(session and session.project) or origin.project)
        draft = Draft(Payload(b"{}"), origin, session, self._hub.settings.get(origin.project), model)
        self._tiering.edit_tier(draft)
        hint = draft.headers.get(ROUTING_HINT)
        return Change(ROUTING_HINT, clients_hint, hint) if hint else None

    def admit(self, origin: Origin) -> None:
        """The one gate before every paid call. Raises Refused, and nothing else."""
        for admit in self._hub.hooks.admit:
            try:
                admit(origin)
            except Refused:
                raise
            except Exception as error:
                self._hub.faults.report("admit", error)
                raise Refused(_UNCHECKED) from error

    def begin(
        self, origin: Origin, sent: Payload | None, draft: Draft | None = None, *, gone: bool = False
    ) -> LiveTurn:
        """Admit a client's request and start following it. Raises Refused, unless it is `gone` already."""
        try:
            if not gone:
                self.admit(origin)
        except Refused as refusal:
            self._hub.hooks.refused.send(origin, str(refusal))
            raise
        exchange = Exchange(_new_turn(origin, sent), origin, payload=sent)
        if draft:
            exchange.turn.tier_requested = draft.tier_requested
            exchange.changes = draft.changes
            exchange.notes = draft.notes
        live = self._start(exchange)
        self._enter_session(exchange)
        self.recent.put(exchange, self._hub.settings.get(origin.project).history)
        return live

    def follow(self, exchange: Exchange) -> LiveTurn:
        """Admit a call of pitap's own and start following it. Raises Refused."""
        self.admit(exchange.origin)
        return self._start(exchange)

    def _start(self, exchange: Exchange) -> LiveTurn:
        live = LiveTurn(self._hub, exchange, self._record)
        self.in_flight.add(live)
        return live

    def _enter_session(self, exchange: Exchange) -> None:
        origin = exchange.origin
        if not origin.session or origin.api not in CONVERSATIONS:
            return
        if origin.launch:
            self.note_launch(origin.launch, origin.session)
        session = self._hub.sessions.touch(origin.session)
        session.client = origin.client
        session.project = origin.project
        session.model = exchange.turn.model or session.model
        session.host = origin.host
        session.login = origin.login
        session.account = origin.account or session.account
        session.in_flight = exchange

    def estimated_cost(self, exchange: Exchange) -> float | None:
        """What a turn that has reported no usage is likely to cost. None if there is no telling."""
        estimate = self._estimator.estimate(exchange)
        return costs.cost(estimate, self._hub.settings.get()) if estimate else None

    def price(self, exchange: Exchange) -> None:
        """Give an ended turn its cost: from its usage, or else as a marked estimate."""
        turn = exchange.turn
        turn.model = turn.model or turn.model_served
        if turn.cost_usd is not None or not turn.login:
            return
        if estimates.lacks_usage(exchange):
            turn.cost_usd = self.estimated_cost(exchange)
            turn.cost_is_estimate = turn.cost_usd is not None
            turn.price_multiple = costs.multiple(turn, self._hub.settings.get())
        else:
            costs.settle(turn, self._hub.settings.get())

    def _record(self, live: LiveTurn) -> None:
        exchange = live.exchange
        self.in_flight.discard(live)
        session = self._hub.sessions.get(exchange.origin.session)
        if session and session.in_flight is exchange:
            session.in_flight = None
        try:
            self.price(exchange)
            self._estimator.learn(exchange)
            if exchange.origin.client != OWN_CLIENT:
                self.recent.put(exchange, self._hub.settings.get().history)
        except Exception as error:
            self._hub.faults.report("observer", error)
        self.store(exchange.turn)
        self._hub.hooks.turn_ended.send(exchange)

    def store(self, turn: Turn) -> None:
        """Queue a row for the ledger."""
        self._hub.ledger.write(lambda db: turns.insert(db, turn))


def _new_turn(origin: Origin, sent: Payload | None) -> Turn:
    turn = Turn(
        time.time(),
        session=origin.session,
        project=str(origin.project) if origin.project else None,
        client=origin.client,
        transport=origin.transport,
    )
    turn.bill_to(origin.host, origin.login, origin.account)
    if origin.api not in CONVERSATIONS:
        turn.kind = origin.api
    if not sent:
        return turn
    turn.model = name(sent.text("model"))
    turn.tier_sent = name(sent.text("service_tier"))
    reasoning = parse_object(bytes(sent.members.get("reasoning", b"")))
    turn.effort = name(reasoning.get("effort")) or name(sent.text("reasoning_effort"))
    turn.continued = sent.text("previous_response_id") is not None
    turn.request_bytes = len(sent.body)
    if bytes(sent.members.get("generate", b"")) == b"false":
        turn.kind = "prewarm"
    return turn
