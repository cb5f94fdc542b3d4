"""Fingerprints of requests, and what differs between two of them.

The prompt cache serves the start of a request that an earlier one shares. A fingerprint holds a hash
of each input item and no text. The hashes are Python's own: keyed per process, and never stored.
"""

import json
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec import Raw

from pitap.features.context.difference import Difference
from pitap.util.errors import Uneditable
from pitap.util.fields import name, parse_object
from pitap.wire.payload import Payload, members

MAX_ITEMS = 50_000
_TOOLS = ("additional_tools",)
_INSTRUCTIONS = ("developer message", "system message")
_ANSWER = "assistant message"


class Item(NamedTuple):
    kind: str
    # Of the item's JSON. None for an item of an answer, which a client resends in its own spelling.
    digest: int | None
    # Of an assistant message's text.
    gist: int | None = None
    # What a `configuration_update` sets.
    effort: str | None = None

    def matches(self, later: Item) -> bool:
        if self.digest is None or later.digest is None:
            return (self.kind, self.gist) == (later.kind, later.gist)
        return self.digest == later.digest


@dataclass(frozen=True)
class Fingerprint:
    instructions: int
    tools: int
    # Answer detail and output format.
    text: int
    # The whole history, also where the request only named it. None if that is unknown.
    items: list[Item] | None

    @property
    def effort(self) -> str | None:
        """pi changes the effort with an item, and leaves `reasoning.effort` as it was."""
        return next((item.effort for item in reversed(self.items or ()) if item.effort), None)


def fingerprint(payload: Payload, inherited: list[Item] | None, known: Iterable[Item] = ()) -> Fingerprint:
    """`inherited` is the history that the request continues. Items in `known` are not parsed again."""
    top = [hash(bytes(payload.members.get(key, b""))) for key in ("instructions", "tools", "text")]
    raws = payload.items("input")
    if inherited is None or len(inherited) + len(raws) > MAX_ITEMS:
        return Fingerprint(top[0], top[1], top[2], None)
    if not raws and (prompt := payload.text("input")):
        return Fingerprint(top[0], top[1], top[2], [*inherited, Item("user message", hash(prompt))])
    items, seen = list(inherited), {item.digest: item for item in known}
    for index, raw in enumerate(raws):
        digest = hash(bytes(raw))
        items.append(seen.get(digest) or _item(raw, digest))
        if index % 100 == 99:
            # Lets the event loop have the interpreter.
            time.sleep(0)
    return Fingerprint(top[0], top[1], top[2], items)


def answer_items(events: Iterable[bytes]) -> list[Item]:
    """What `response.output_item.done` events add to the history."""
    return [_item(raw, None) for event in events if (raw := _members(event).get("item"))]


def _members(data: bytes | Raw) -> dict[str, Raw]:
    with suppress(Uneditable):
        return members(data)
    return {}


def _item(raw: Raw, digest: int | None) -> Item:
    parts = _members(raw)
    kind, role = (name(_small(parts.get(key))) for key in ("type", "role"))
    if kind == "configuration_update":
        reasoning = parse_object(bytes(parts.get("reasoning", b"")))
        return Item(kind, digest, effort=name(reasoning.get("effort")))
    if kind in (None, "message"):
        kind = f"{role} message" if role else "item"
    return Item(sys.intern(str(kind)), digest, hash(_text(raw)) if kind == _ANSWER else None)


def _small(raw: Raw | None) -> Any:
    return json.loads(bytes(raw)) if raw is not None and len(raw) < 100 else None


def _text(message: Raw) -> str:
    content = parse_object(bytes(message)).get("content")
    if not isinstance(content, list):
        return str(content)
    return "".join(
        str(part.get("text") or part.get("refusal") or "") for part in content if isinstance(part, dict)
    )


def difference(earlier: Fingerprint, later: Fingerprint) -> Difference:
    known = earlier.items is not None and later.items is not None
    before, now = (earlier.items or [], later.items or []) if known else ([], [])
    old_head, new_head = _preamble(before), _preamble(now)
    # Pairs of what has to be equal. A request with no items, such as a prewarm, promises nothing.
    if not before:
        new_head = []
    parts = {
        "instructions": [
            (earlier.instructions, later.instructions),
            _pair(old_head, new_head, _INSTRUCTIONS),
        ],
        "tools": [(earlier.tools, later.tools), _pair(old_head, new_head, _TOOLS)],
        "text": [(earlier.text, later.text)],
    }
    found = Difference([part for part, pairs in parts.items() if any(a != b for a, b in pairs)], known)
    rest = now[len(new_head) :]
    for index, item in enumerate(before[len(old_head) :]):
        if index >= len(rest) or not item.matches(rest[index]):
            found.changed.append("history")
            found.item, found.item_kind = len(new_head) + index + 1, item.kind
            found.items_before, found.items_now = len(before), len(now)
            break
    return found


def _preamble(items: Sequence[Item]) -> list[Item]:
    """The tools and instructions at the start. Those that come later are history like anything else."""
    return list(takewhile(lambda item: item.kind in _TOOLS + _INSTRUCTIONS, items))


def _pair(old: list[Item], new: list[Item], kinds: tuple[str, ...]) -> tuple[int, int]:
    before, now = (hash(tuple(item.digest for item in items if item.kind in kinds)) for items in (old, new))
    return before, now
