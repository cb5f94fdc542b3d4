"""A copy of a session for a public bug report.

It is built from what is known to be harmless, so a new field stays out until it is named here.
"""

import json
from collections.abc import Hashable
from dataclasses import fields
from typing import Any

from pitap.features.context.records import Item, Part, RecordedRequest
from pitap.features.context.transcript import Transcript
from pitap.features.inspector.rows import TurnRow
from pitap.features.inspector.source import SessionData, Texts
from pitap.store.tables.sessions import ListedSession
from pitap.wire.hosts import is_openai_host
from pitap.wire.turn import Turn

_TURN_WORDS = (
    *("kind", "client", "login", "transport", "model", "model_served", "effort", "outcome", "error"),
    *("tier_requested", "tier_sent", "tier_echoed", "closed_by", "last_event", "miss_cause"),
)
_REQUEST_WORDS = ("model", "service_tier")
_SESSION = "session"
_OTHER_HOST = "gateway.invalid"


class _Numbers:
    """Stands in for values, so that equal ones can still be told from different ones."""

    def __init__(self) -> None:
        self._by_kind: dict[str, dict[Hashable, int]] = {}

    def number(self, kind: str, value: Hashable) -> int:
        known = self._by_kind.setdefault(kind, {})
        return known.setdefault(value, len(known) + 1)

    def name(self, kind: str, value: str | None) -> str | None:
        return value and f"{kind} {self.number(kind, value)}"


def stripped(session: SessionData) -> SessionData:
    numbers = _Numbers()
    transcript = Transcript(_SESSION)
    transcript.items = [_item(item, numbers) for item in session.transcript.items]
    for request in session.transcript.requests:
        transcript.add(_request(request))
    listed = ListedSession(id=_SESSION, short_id="Session", model=session.listed.model)
    for name in (
        "turns",
        "cost_usd",
        "cost_is_equivalent",
        "cost_is_estimate",
        "context_tokens",
        "started_at",
    ):
        setattr(listed, name, getattr(session.listed, name))
    return SessionData(listed, [_turn(turn) for turn in session.turns], Texts(transcript))


def _turn(turn: Turn) -> TurnRow:
    values: dict[str, Any] = {}
    for member in fields(turn):
        value = getattr(turn, member.name)
        if isinstance(value, int | float) or member.name in _TURN_WORDS:
            values[member.name] = value
    return TurnRow(**values, host=_host(turn))


def _host(turn: Turn) -> str:
    if turn.host and is_openai_host(turn.host):
        return turn.host
    return _OTHER_HOST


def _item(item: Item, numbers: _Numbers) -> Item:
    tool = numbers.name("tool", item.tool)
    label = tool or item.type.replace("_", " ")
    parts = []
    for part in item.parts:
        name = f"{label} #{numbers.number('name', part.name)}"
        if part.category == "tools":
            name = numbers.name("tool", part.name) or label
        parts.append(Part(part.category, name, part.estimate, numbers.number("checksum", part.checksum)))
    digest = str(numbers.number("digest", item.digest))
    call_id = numbers.name("call", item.call_id)
    return Item(item.id, item.kind, item.type, digest, parts, item.role, tool, call_id, label, item.effort)


def _request(request: RecordedRequest) -> RecordedRequest:
    api = "chat/completions" if request.url.endswith("/chat/completions") else "responses"
    return RecordedRequest(
        index=request.index,
        turn=_turn(request.turn),
        base=request.base,
        kept=request.kept,
        added=request.added,
        head=request.head,
        whole=request.whole,
        aside=request.aside,
        previous=request.previous,
        fields={key: _field(key, value) for key, value in request.fields.items()},
        url=f"https://{_host(request.turn)}/{api}",
        ended=request.ended,
        answer=request.answer,
        rates=request.rates,
        output_rate=request.output_rate,
    )


def _field(key: str, value: str) -> str:
    if key in _REQUEST_WORDS or value in ("true", "false", "null"):
        return value
    return json.dumps(f"[{len(value):,} characters]")
