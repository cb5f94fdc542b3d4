"""What pitap did to recent requests."""

import asyncio
from datetime import datetime

import msgspec
from msgspec import UNSET, Raw, UnsetType
from rich.console import Group, RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from pitap.app import session_list
from pitap.app.action import Call, Reply, action
from pitap.app.tiers.names import tier_name
from pitap.app.turns import Turns
from pitap.util.errors import PitapError
from pitap.util.render import facts
from pitap.wire import answer, content, redact
from pitap.wire.hosts import LOGIN_NAMES, Login
from pitap.wire.turn import Change, Exchange, Outcome


class AnswerPart(msgspec.Struct):
    """One item of an answer, or the message of a failure."""

    # Such as `assistant message`, `reasoning`, `function_call` or `error`.
    type: str
    tool: str | None
    text: str


class Shown(msgspec.Struct):
    """A recent request, with the main fields of its turn."""

    id: int | None
    started_at: float
    session: str | None
    client: str | None
    login: Login | None
    model: str | None
    transport: str | None
    tier_requested: str | None
    tier_sent: str | None
    tier_echoed: str | None
    outcome: Outcome | None
    error: str | None
    url: str = ""
    changes: list[Change] = []
    notes: list[str] = []
    # These are redacted, and only there when asked for.
    headers: list[tuple[str, str]] | UnsetType = UNSET
    payload: Raw | UnsetType | None = UNSET
    answer: list[AnswerPart] | UnsetType = UNSET


@action
async def show(
    call: Call,
    *,
    turn: int | None = None,
    session: str | None = None,
    limit: int = 1,
    whole: bool = False,
    with_answer: bool = False,
) -> Reply[list[Shown]]:
    """The latest requests, oldest first."""
    hub = call.hub
    if not hub.daemon:
        raise PitapError("Payloads live in the daemon's memory, and it is not running. Try `pitap log`.")
    session_id = await session_list.chosen(call, session)
    # A turn gets its id when it is stored.
    await hub.ledger.settle()
    recent = [one for one in hub.service(Turns).recent if turn in (None, one.turn.id)]
    if session_id:
        recent = [one for one in recent if one.turn.session == session_id]
    if turn is not None and not recent:
        raise PitapError(
            f"Turn {turn} is not in memory. Only the latest are: see the setting history.payloads."
        )
    if not recent:
        return Reply([], lambda: "No request is in memory. `pitap log` lists earlier turns.")

    def describe(exchange: Exchange) -> Shown:
        shown = msgspec.convert(exchange.turn, Shown, from_attributes=True)
        shown.url = exchange.url
        shown.changes = exchange.changes
        shown.notes = exchange.notes
        if whole:
            shown.headers = exchange.request_headers
            shown.payload = _payload(exchange, hub.secrets)
        if with_answer:
            shown.answer = _answer(exchange, hub.secrets)
        return shown

    data = await asyncio.to_thread(lambda: [describe(one) for one in recent[-limit:]])
    return Reply(data, lambda: Group(*map(_view, data)))


def _payload(exchange: Exchange, secrets: list[str]) -> Raw | None:
    if not exchange.payload:
        return None
    return Raw(redact.body(exchange.payload.body, secrets).decode(errors="replace"))


def _answer(exchange: Exchange, secrets: list[str]) -> list[AnswerPart]:
    events = list(exchange.events)
    parts = []
    for item in content.redacted(answer.items(events), secrets):
        parts.append(AnswerPart(content.type_of(item), content.tool_name(item), content.text_of(item)))
        for call in content.calls_within(item):
            parts.append(AnswerPart(content.type_of(call), content.tool_name(call), content.text_of(call)))
    if exchange.turn.outcome == "failed" and (message := answer.error_message(events)):
        parts.append(AnswerPart("error", None, content.encodable(redact.text(message, secrets))))
    return parts


def _view(shown: Shown) -> RenderableType:
    started = datetime.fromtimestamp(shown.started_at).astimezone()
    heading = [
        f"{started:%H:%M:%S}",
        shown.client,
        shown.model,
        LOGIN_NAMES[shown.login] if shown.login else None,
        shown.transport,
        shown.outcome or "in flight",
        shown.error,
    ]
    rows: list[tuple[str, RenderableType]] = [
        (f"Turn {shown.id or ''}", " · ".join(filter(None, heading))),
        ("Tier", _tiers(shown)),
        *(("Changed", Text(str(change), "green")) for change in shown.changes),
        *(("Note" if shown.changes else "Unchanged", note) for note in shown.notes),
    ]
    parts: list[RenderableType] = [facts(rows)]
    if shown.payload is None:
        parts.append("The payload was not kept: it was unreadable or too large.")
    elif shown.payload is not UNSET:
        parts.append(_verbatim(_indented(shown.payload)))
    if shown.answer is not UNSET:
        for part in shown.answer:
            title = part.tool or part.type.replace("_", " ").capitalize()
            parts += ["", Text(title, "bold"), _verbatim(part.text)]
        if not shown.answer:
            parts.append("No text of an answer has arrived.")
    return Group(*parts, "")


def _tiers(shown: Shown) -> str:
    tiers = {"requested": shown.tier_requested, "sent": shown.tier_sent, "echoed": shown.tier_echoed}
    names = {verb: tier_name(tier) if tier else "nothing" for verb, tier in tiers.items()}
    return ", ".join(f"{verb} {name}" for verb, name in names.items())


def _verbatim(text: str) -> RenderableType:
    """Text that is not wrapped or measured, since it can be megabytes."""
    return Segments([Segment(f"{text}\n")])


def _indented(raw: Raw) -> str:
    try:
        return msgspec.json.format(bytes(raw)).decode()
    except msgspec.DecodeError:
        return bytes(raw).decode()
