"""The redacted copy of a turn that the daemon hands to the viewer."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from pitap.wire import redact
from pitap.wire.hosts import OWN_CLIENT
from pitap.wire.redact_stream import masked_events, masked_so_far
from pitap.wire.tracker import MAX_KEPT
from pitap.wire.turn import Exchange, Turn


class Limits(msgspec.Struct):
    """How much the viewer may hold, which is as much as the daemon does."""

    turns: int
    size: int


class Copy(msgspec.Struct):
    """One line of the feed."""

    key: str
    turn: Turn
    url: str
    request_headers: list[tuple[str, str]]
    # None if it was not kept, or came with an earlier copy of this turn.
    body: bytes | None
    # Each edit, each reason for leaving something as it was, and what is missing from the copy.
    remarks: list[str]
    edited: bool
    response_headers: list[tuple[str, str]]
    events: list[bytes]
    limits: Limits

    @property
    def size(self) -> int:
        return len(self.body or b"") + sum(map(len, self.events))


def key_of(exchange: Exchange) -> str:
    """Names a turn before it has an id."""
    return f"{exchange.turn.started_at}-{id(exchange.turn):x}"


def copy_of(exchange: Exchange, limits: Limits, secrets: Sequence[str], *, with_body: bool) -> Copy:
    """A turn as it stands, which may be in flight. Slow on megabytes: use a thread."""
    turn = replace(exchange.turn)
    mask = masked_events if turn.outcome else masked_so_far
    body = None
    if with_body and exchange.payload:
        body = redact.body(exchange.payload.body, secrets)
    return Copy(
        key=key_of(exchange),
        turn=turn,
        url=exchange.url,
        request_headers=exchange.request_headers,
        body=body,
        remarks=[*map(str, exchange.changes), *exchange.notes, *_gaps(exchange)],
        edited=bool(exchange.changes),
        response_headers=exchange.response_headers,
        events=mask(list(exchange.events), secrets),
        limits=limits,
    )


def _gaps(exchange: Exchange) -> list[str]:
    if exchange.event_bytes >= MAX_KEPT:
        return [f"the answer is shown only up to {MAX_KEPT // 2**20} MiB, and then its last event"]
    if not exchange.payload and exchange.origin.client == OWN_CLIENT:
        return ["its request is not kept"]
    if not exchange.payload and exchange.turn.request_bytes:
        return ["too large to keep: see the setting history.payload_megabytes"]
    return []
