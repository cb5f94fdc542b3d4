"""The redacted copy of a turn that the daemon hands to the viewer."""

from collections.abc import Sequence

import msgspec

from pitap.core.redact_stream import masked_events
from pitap.wire import redact
from pitap.wire.turn import Exchange, Turn


class Copy(msgspec.Struct):
    key: str
    turn: Turn
    url: str
    request_headers: list[tuple[str, str]]
    body: bytes | None
    # Each edit, and each reason for leaving something as it was.
    remarks: list[str]
    edited: bool
    response_headers: list[tuple[str, str]]
    events: list[bytes]
    # The keys of every turn that the daemon still holds, so that the viewer holds no more.
    held: list[str]


def key_of(exchange: Exchange) -> str:
    return f"{exchange.turn.started_at}-{id(exchange.turn):x}"


def copy_of(exchange: Exchange, held: list[str], secrets: Sequence[str]) -> Copy:
    return Copy(
        key_of(exchange),
        exchange.turn,
        exchange.url,
        exchange.request_headers,
        redact.body(exchange.payload.body, secrets) if exchange.payload else None,
        [*map(str, exchange.changes), *exchange.notes],
        bool(exchange.changes),
        exchange.response_headers,
        masked_events(list(exchange.events), secrets),
        held,
    )
