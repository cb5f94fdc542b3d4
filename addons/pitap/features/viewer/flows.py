"""Turns the copy of a turn into a mitmproxy flow.

A turn on a WebSocket is also a request and a response, under the method WS. The socket outlives the turn,
and mitmweb can neither join a socket's messages nor show the status of one.
"""

import uuid
from pathlib import PurePath
from urllib.parse import urlsplit

from mitmproxy import connection, flow, http

from pitap.features.viewer.copies import Copy
from pitap.util.session_names import short_id
from pitap.util.text import format_count, format_dollars
from pitap.wire.turn import Turn

# The copies hold decoded bodies, which these headers would misdescribe.
_FRAMING = ("content-encoding", "content-length", "transfer-encoding")
_SWITCHING_PROTOCOLS = 101


def flow_id(key: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, key))


def flow_of(copy: Copy) -> http.HTTPFlow:
    turn = copy.turn
    shown = _blank_flow(copy.key, copy.url, turn.started_at)
    shown.marked = _marker(copy)
    shown.comment = _comment(copy)
    shown.request.method = _method(copy)
    shown.request.headers = _headers(copy.request_headers)
    if shown.request.method == "WS":
        # A handshake has no body, and so names no type for the message.
        shown.request.headers["content-type"] = "application/json"
    shown.request.raw_content = copy.body or b""
    shown.response = _response(copy)
    if turn.outcome not in (None, "completed"):
        shown.error = flow.Error(_ending(turn), _ended_at(turn))
    return shown


def notice(text: str, at: float) -> http.HTTPFlow:
    """A row that only tells the user something."""
    shown = _blank_flow(text, "http://pitap/", at)
    shown.comment = text
    shown.error = flow.Error(text, at)
    return shown


def _blank_flow(key: str, url: str, at: float) -> http.HTTPFlow:
    client = connection.Client(peername=("127.0.0.1", 0), sockname=("127.0.0.1", 0), timestamp_start=at)
    server = connection.Server(address=(urlsplit(url).hostname or "", 443))
    blank = http.HTTPFlow(client, server)
    blank.id = flow_id(key)
    blank.timestamp_created = at
    blank.request = http.Request.make("GET", url)
    blank.request.timestamp_start = at
    blank.request.timestamp_end = at
    return blank


def _method(copy: Copy) -> str:
    if copy.turn.kind == "handshake":
        return "GET"
    # The headers are those of a handshake also where pitap chose a socket for an HTTP client.
    if any(name.lower() == "upgrade" for name, _ in copy.request_headers):
        return "WS"
    return "POST"


def _response(copy: Copy) -> http.Response | None:
    turn = copy.turn
    status = turn.status
    if not status and copy.events:
        status = _SWITCHING_PROTOCOLS if _method(copy) == "WS" else 200
    if not status:
        return None
    response = http.Response.make(status)
    response.headers = _headers(copy.response_headers)
    if turn.events:
        response.raw_content = b"".join(b"data: %s\n\n" % event for event in copy.events)
    else:
        response.raw_content = b"".join(copy.events)
    response.timestamp_start = turn.started_at + (turn.ttft_ms or 0) / 1000
    response.timestamp_end = _ended_at(turn) if turn.outcome else None
    return response


def _ended_at(turn: Turn) -> float:
    return turn.started_at + (turn.duration_ms or 0) / 1000


def _headers(fields: list[tuple[str, str]]) -> http.Headers:
    return http.Headers(
        (name.encode(), value.encode()) for name, value in fields if name.lower() not in _FRAMING
    )


def _marker(copy: Copy) -> str:
    if not copy.turn.outcome:
        return ":hourglass_flowing_sand:"
    if copy.turn.outcome != "completed":
        return ":x:"
    return ":zap:" if copy.edited else ""


def _ending(turn: Turn) -> str:
    """How a turn ended, as in `failed: server_error`."""
    if turn.error:
        return f"{turn.outcome}: {turn.error}"
    if turn.closed_by:
        return f"{turn.outcome}: closed by the {turn.closed_by}"
    return str(turn.outcome)


def _comment(copy: Copy) -> str:
    """What tells the row from the others, the most telling first."""
    turn = copy.turn
    parts = [
        _heading(turn),
        turn.kind != "turn" and turn.kind,
        turn.project and PurePath(turn.project).name,
        turn.session and f"session {short_id(turn.session)}",
        turn.model,
        turn.tier_sent,
        turn.input_tokens and f"{format_count(turn.input_tokens)} in, {format_count(turn.output_tokens)} out",
        turn.cost_usd
        and "≈" * turn.cost_is_equivalent + "~" * turn.cost_is_estimate + format_dollars(turn.cost_usd),
        *copy.remarks,
    ]
    return " · ".join(part for part in parts if isinstance(part, str) and part)


def _heading(turn: Turn) -> str:
    if not turn.outcome:
        return "in flight"
    if turn.id is None:
        return _ending(turn)
    return f"turn {turn.id} {_ending(turn)}"
