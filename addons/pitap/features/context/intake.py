"""Adds a session's traffic to its transcript: follows continuations, and recognises items that come again."""

import json
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Raw

from pitap.features.context import parts
from pitap.features.context.records import Item, RecordedRequest
from pitap.features.context.transcript import Transcript, shared_start
from pitap.util.fields import name
from pitap.wire import content, redact
from pitap.wire.payload import Payload
from pitap.wire.turn import Change, Exchange

_LISTED_FIELDS = ("input", "messages", "tools", "instructions")
# What the objects around the texts take in memory.
_ITEM_BYTES = 900
_PART_BYTES = 150
_REQUEST_BYTES = 2200
_REFERENCE_BYTES = 8


class Intake:
    """Fills one transcript, and counts the memory that it takes. For one thread only."""

    def __init__(self, transcript: Transcript, secrets: Sequence[str] = ()) -> None:
        self.transcript = transcript
        self.text_bytes = 0
        self.has_dropped_texts = False
        self._secrets = secrets
        self._record_bytes = 0
        # Item ids by the hash of their JSON, and by the digest of their content before it was redacted.
        self._by_spelling: dict[int, int] = {}
        self._by_content: dict[str, int] = {}
        # Of an item from a recording, only the redacted content is known.
        self._restored = {item.digest: item.id for item in transcript.items}
        self._calls: dict[str, Item] = {}
        self._by_response: dict[str, RecordedRequest] = {}
        # The last request that reported its tokens, by cache key. A session can run several conversations.
        self._latest: dict[str | None, RecordedRequest] = {}
        for item in transcript.items:
            self._count_item(item)
            if item.kind == "call" and item.call_id:
                self._calls[item.call_id] = msgspec.structs.replace(item, json=None)
        for request in transcript.requests:
            self._count_request(request)
            self._note_end(request)

    @property
    def size(self) -> int:
        """About how many bytes of memory the transcript takes."""
        return self.text_bytes + self._record_bytes + _REFERENCE_BYTES * self.transcript.references

    def begin(self, exchange: Exchange, payload: Payload) -> RecordedRequest:
        """Add a request that has been sent."""
        request = RecordedRequest(len(self.transcript.requests), exchange.turn, url=sys.intern(exchange.url))
        request.fields = self._fields(payload)
        request.aside = exchange.turn.client == "pi" and payload.text("prompt_cache_key") is None
        previous = self._previous(request)
        request.previous = previous.index if previous else None

        ids = self._head(payload)
        request.head = len(ids)
        base = previous or next(reversed(self.transcript.requests), None)
        if named := payload.text("previous_response_id"):
            continued = self._by_response.get(named)
            request.whole = continued is not None and continued.whole
            if continued:
                ids += self.transcript.ids_of(continued)[continued.head :] + continued.answer
                base = continued
        ids += self._input(payload)
        if base:
            request.base = base.index
            request.kept = shared_start(self.transcript.ids_of(base), ids)
        request.added = ids[request.kept :]
        if base and request.kept == base.length:
            request.effort = self._last_effort(request.added) or base.effort
        else:
            request.effort = self._last_effort(ids)

        request.changes = [self._redacted_change(change) for change in exchange.changes]
        request.request_headers = _lines(exchange.request_headers)
        self.transcript.add(request)
        self._count_request(request)
        return request

    def end(
        self, request: RecordedRequest, exchange: Exchange, answer: Iterable[Any], error: str | None
    ) -> None:
        """Add a request's answer."""
        request.ended = True
        request.answer = [self._store(value) for value in answer]
        request.error = error and content.encodable(redact.text(error, self._secrets))
        request.response_id = exchange.response_id
        request.notes = list(exchange.notes)
        request.response_headers = _lines(exchange.response_headers)
        self._record_bytes += len(request.response_headers)
        self._note_end(request)

    def drop_texts(self, wanted_bytes: int) -> int:
        """Free this much if it can: pictures, then what has left the context, then the oldest of the rest."""
        if wanted_bytes <= 0 or not self.text_bytes or not self.transcript.requests:
            return 0
        current = set(self.transcript.ids_of(self.transcript.requests[-1]))

        def worth(item: Item) -> tuple[bool, bool]:
            return all(part.category != "images" for part in item.parts), item.id in current

        freed = 0
        for item in sorted((item for item in self.transcript.items if item.json), key=worth):
            if freed >= wanted_bytes:
                break
            freed += len(item.json or "")
            # A reader may still hold the item.
            self.transcript.items[item.id] = msgspec.structs.replace(item, json=None)
        self.text_bytes -= freed
        self.has_dropped_texts = True
        return freed

    def drop_all_words(self) -> int:
        """Drop every text, and every label that quotes one. Returns the bytes freed."""
        if not self.text_bytes:
            return 0
        for item in self.transcript.items:
            if item.json and item.kind != "tools":
                label = item.tool or item.type
                unnamed = [msgspec.structs.replace(part, name=label) for part in item.parts]
                self.transcript.items[item.id] = msgspec.structs.replace(item, label=label, parts=unnamed)
        return self.drop_texts(self.text_bytes)

    def restore_texts(self, recorded: Transcript) -> None:
        """Take the dropped texts back from this session's recording."""
        self.has_dropped_texts = False
        for item, original in zip(self.transcript.items, recorded.items, strict=False):
            if item.json is None and item.digest == original.digest:
                self.transcript.items[item.id] = original
                self.text_bytes += len(original.json or "")

    def _previous(self, request: RecordedRequest) -> RecordedRequest | None:
        cache_key = request.cache_key
        if request.aside:
            return None
        if not request.turn.session:
            return self._latest.get(cache_key) if cache_key else None
        return self._latest.get(cache_key) or next(reversed(self._latest.values()), None)

    def _last_effort(self, ids: list[int]) -> str | None:
        efforts = (self.transcript.items[item_id].effort for item_id in reversed(ids))
        return next(filter(None, efforts), None)

    def _note_end(self, request: RecordedRequest) -> None:
        if request.response_id and request.turn.outcome in ("completed", "incomplete"):
            self._by_response[request.response_id] = request
        if request.turn.input_tokens and not request.aside:
            cache_key = request.cache_key
            self._latest.pop(cache_key, None)
            self._latest[cache_key] = request

    def _fields(self, payload: Payload) -> dict[str, str]:
        fields = {}
        for key, raw in payload.members.items():
            if key not in _LISTED_FIELDS:
                shown = json.dumps(content.redacted(_parsed(raw), self._secrets), separators=(",", ":"))
                fields[sys.intern(name(key) or "?")] = shown
        return self._shared(fields)

    def _shared(self, fields: dict[str, str]) -> dict[str, str]:
        """Reuse the last request's texts, since few fields change between turns."""
        last = self.transcript.requests[-1].fields if self.transcript.requests else {}
        for key, shown in fields.items():
            if last.get(key) == shown:
                fields[key] = last[key]
            else:
                self._record_bytes += len(shown)
        return fields

    def _head(self, payload: Payload) -> list[int]:
        """Items for the top-level tools and instructions, in the order in which the model gets them."""
        head = []
        if payload.items("tools"):
            head.append(b'{"type":"additional_tools","tools":%s}' % bytes(payload.members["tools"]))
        if payload.text("instructions"):
            head.append(b'{"role":"system","content":%s}' % bytes(payload.members["instructions"]))
        return [self._recognise(spelling) for spelling in head]

    def _input(self, payload: Payload) -> list[int]:
        if prompt := payload.text("input"):
            return [self._store({"role": "user", "content": prompt})]
        return [self._recognise(bytes(raw)) for raw in payload.items("input") or payload.items("messages")]

    def _recognise(self, spelling: bytes) -> int:
        """The id of an item, which is parsed only the first time."""
        key = hash(spelling)
        if key not in self._by_spelling:
            self._by_spelling[key] = self._store(_parsed(spelling))
            # Lets the event loop have the interpreter.
            time.sleep(0)
        return self._by_spelling[key]

    def _store(self, value: Any) -> int:
        digest = content.digest(value)
        if digest not in self._by_content:
            self._by_content[digest] = self._add(content.redacted(value, self._secrets))
        return self._by_content[digest]

    def _add(self, value: Any) -> int:
        item = parts.item_of(value, len(self.transcript.items), self._calls)
        if item.digest in self._restored:
            return self._restored.pop(item.digest)
        self.transcript.items.append(item)
        self._count_item(item)
        for call in parts.calls_in(item, value):
            if call.call_id:
                self._calls[call.call_id] = msgspec.structs.replace(call, json=None)
        return item.id

    def _redacted_change(self, change: Change) -> Change:
        return msgspec.convert(content.redacted(msgspec.to_builtins(change), self._secrets), Change)

    def _count_item(self, item: Item) -> None:
        self.text_bytes += len(item.json or "")
        self._record_bytes += _ITEM_BYTES + _PART_BYTES * len(item.parts)

    def _count_request(self, request: RecordedRequest) -> None:
        headers = len(request.request_headers) + len(request.response_headers)
        self._record_bytes += _REQUEST_BYTES + headers + _REFERENCE_BYTES * len(request.added)


def _parsed(spelling: bytes | Raw) -> Any:
    try:
        return json.loads(bytes(spelling).decode(errors="replace"))
    except ValueError, RecursionError:
        return "[unreadable]"


def _lines(headers: Iterable[tuple[str, str]]) -> str:
    return content.encodable("\n".join(f"{header}: {value}" for header, value in headers))
