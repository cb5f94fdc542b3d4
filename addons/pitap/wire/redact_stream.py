"""Masks the events of a streamed answer, in which a secret arrives a few characters at a time."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pitap.wire.redact import MASK, body, pieces

# Deeper than any API puts a delta.
_MAX_NAME = 8


@dataclass
class _Delta:
    """The place in a parsed event that holds one piece of a streamed text."""

    event: int
    holder: dict[str, Any]
    key: str


def masked_events(stream: Sequence[bytes], secrets: Sequence[str] = ()) -> list[bytes]:
    """Mask the events of an answer, a secret that their deltas spell included. Slow: use a thread."""
    parsed = [_parsed(event) for event in stream]
    texts: defaultdict[tuple[str, ...], list[_Delta]] = defaultdict(list)
    for number, event in enumerate(parsed):
        for name, holder, key in _deltas(event, (), inside=False):
            texts[name].append(_Delta(number, holder, key))
    changed = set()
    for deltas in texts.values():
        parts = [delta.holder[delta.key] for delta in deltas]
        for delta, masked in zip(deltas, pieces(parts, secrets), strict=True):
            if masked != delta.holder[delta.key]:
                delta.holder[delta.key] = masked
                changed.add(delta.event)
    rewritten = list(stream)
    for number in changed:
        rewritten[number] = json.dumps(parsed[number], separators=(",", ":")).encode()
    return [body(_without_logprobs(event), secrets) for event in rewritten]


def masked_so_far(stream: Sequence[bytes], secrets: Sequence[str] = ()) -> list[bytes]:
    """Mask an unfinished answer. Its last word is held back, because half a secret looks like none."""
    end = len(stream)
    while end:
        parts = [holder[key] for _, holder, key in _deltas(_parsed(stream[end - 1]), (), inside=False)]
        if not parts:
            break
        end -= 1
        if any(character.isspace() for part in parts for character in part):
            break
    return masked_events(stream, secrets)[:end]


def _parsed(event: bytes) -> object:
    try:
        return json.loads(event.decode(errors="replace"))
    except ValueError, RecursionError:
        return None


def _deltas(
    value: object, name: tuple[str, ...], *, inside: bool
) -> Iterator[tuple[tuple[str, ...], dict[str, Any], str]]:
    """Each string at or under a `delta` key, with a name that is the same for all pieces of one text."""
    if len(name) > _MAX_NAME:
        return
    if isinstance(value, list):
        for member in value:
            yield from _deltas(member, (*name, ""), inside=inside)
    if not isinstance(value, dict):
        return
    position = [member for key, member in value.items() if key.endswith("index") or key == "item_id"]
    kind = "" if name else str(value.get("type"))
    for key, member in value.items():
        member_name = (*name, f"{kind}{position}{key}")
        is_delta = inside or key == "delta"
        if is_delta and isinstance(member, str):
            yield member_name, value, key
        else:
            yield from _deltas(member, member_name, inside=is_delta)


def _without_logprobs(event: bytes) -> bytes:
    """Log probabilities spell a text once more, token by token and as numbers."""
    if b'"logprob"' not in event:
        return event

    def emptied(members: dict[str, Any]) -> dict[str, Any]:
        return {"logprob": members["logprob"], "token": MASK} if "logprob" in members else members

    try:
        return json.dumps(json.loads(event, object_hook=emptied)).encode()
    except ValueError, RecursionError:
        return event
