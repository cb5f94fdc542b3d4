"""Writes turns as an HTTP Archive (HAR 1.2). A turn on a WebSocket is an entry like any other."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import pitap
from pitap.features.context.records import RecordedRequest
from pitap.features.context.transcript import Transcript
from pitap.features.inspector import bodies
from pitap.features.inspector.rows import TurnRow
from pitap.features.inspector.source import SessionData

type Json = dict[str, Any]

_JSON_TYPE = "application/json"
# The bodies are decoded and put together again, which these headers would misdescribe.
_FRAMING = ("content-encoding", "content-length", "content-type", "transfer-encoding")
_REPEATS = (
    " Items that a request repeats from an earlier entry are left out, and `_repeats` says how many from "
    "which turn. Answers are whole documents, not streams."
)


def archive(session: SessionData, rows: list[TurnRow], description: str) -> bytes:
    exported = {turn.id for turn in rows}
    log = {
        "version": "1.2",
        "creator": {"name": "pitap", "version": pitap.__version__},
        "comment": description + _REPEATS,
        "entries": [_entry(session, turn, exported) for turn in rows],
    }
    return json.dumps({"log": log}, indent=1).encode()


def _entry(session: SessionData, turn: TurnRow, exported: set[int | None]) -> Json:
    duration = turn.duration_ms or 0
    wait = min(turn.ttft_ms or duration, duration)
    entry: Json = {
        "startedDateTime": datetime.fromtimestamp(turn.started_at, UTC).isoformat(timespec="milliseconds"),
        "time": duration,
        "request": _message(
            "", method="POST", url=f"https://{turn.host or 'unknown.invalid'}/", queryString=[]
        ),
        "response": _message("", status=_status(turn), statusText=turn.outcome or "", redirectURL=""),
        "cache": {},
        "timings": {"send": 0, "wait": wait, "receive": duration - wait},
        "_turn": asdict(turn) | {"account": None},
    }
    entry["response"]["content"] = {"size": 0, "mimeType": _JSON_TYPE}
    request = session.request(turn.id)
    if request:
        _add_texts(entry, session.transcript, request, exported)
    return entry


def _add_texts(
    entry: Json, transcript: Transcript, request: RecordedRequest, exported: set[int | None]
) -> None:
    # Each request holds the whole history, so with every repeat a file would grow with the square of it.
    repeated = 0
    if request.base is not None:
        base_turn = transcript.requests[request.base].turn.id
        if base_turn in exported:
            repeated = request.kept
            entry["_repeats"] = {"turn": base_turn, "items": repeated}
    sent = json.dumps(bodies.request_body(transcript, request, repeated))
    received = json.dumps(bodies.response_body(transcript, request))
    entry["request"] |= _message(request.request_headers, postData={"mimeType": _JSON_TYPE, "text": sent})
    entry["request"]["url"] = request.url
    entry["response"] |= _message(request.response_headers)
    entry["response"]["content"] |= {"size": len(received), "text": received}
    entry["comment"] = "; ".join([*map(str, request.changes), *request.notes])


def _message(header_lines: str, **members: object) -> Json:
    fields = [field for field in bodies.header_fields(header_lines) if field[0].lower() not in _FRAMING]
    headers = [{"name": name, "value": value} for name, value in [*fields, ("content-type", _JSON_TYPE)]]
    return {
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": headers,
        "headersSize": -1,
        "bodySize": -1,
    } | members


def _status(turn: TurnRow) -> int:
    """An answer on a WebSocket has no status unless it is a refusal. 0 is HAR's way to say no answer."""
    if turn.status and turn.status >= 200:
        return turn.status
    return 200 if turn.events else 0
