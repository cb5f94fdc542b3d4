"""Lets the caller of one of pitap's own calls keep its texts, for mitmweb."""

from contextvars import ContextVar
from typing import TYPE_CHECKING

from pitap.wire import redact
from pitap.wire.tracker import MAX_KEPT
from pitap.wire.turn import Exchange

if TYPE_CHECKING:
    import httpx

_wanted = ContextVar[Exchange]("wanted")


def keep_in(exchange: Exchange) -> None:
    """Fill in this exchange from the current task's calls to its URL."""
    _wanted.set(exchange)


def note_call(url: str, request: httpx.Request, response: httpx.Response) -> None:
    import httpx

    exchange = _exchange_for(url)
    if exchange is None:
        return
    exchange.request_headers = redact.headers(request.headers.multi_items())
    exchange.response_headers = redact.headers(response.headers.multi_items())
    # An upload of pictures is streamed, and never in memory as a whole.
    if isinstance(request.stream, httpx.ByteStream):
        exchange.own_request = request.content


def note_answer(url: str, body: bytes) -> None:
    """Keep an answer that is one document."""
    exchange = _exchange_for(url)
    if exchange:
        exchange.events = [body[:MAX_KEPT]]
        exchange.event_bytes = len(exchange.events[0])


def _exchange_for(url: str) -> Exchange | None:
    exchange = _wanted.get(None)
    if exchange and exchange.url == url and exchange.turn.outcome is None:
        return exchange
    return None
