"""Turns an HTTP request into a WebSocket frame, which leaves out what the socket has carried already."""

import json
from dataclasses import dataclass, field
from typing import Any

from msgspec import Raw

from pitap.features.native import lite
from pitap.features.native.items import members_of, short_value
from pitap.wire.payload import Payload, encode

# pi lowers the output limit as the input grows, and the service applies a new limit to a continuation.
_FREE_TO_CHANGE = ("input", "max_output_tokens")
# A prewarm is sent before pi's other members are known.
_FIXED_BY_PREWARM = ("model", "service_tier", "client_metadata")
# What a client cannot leave out of a replayed item without changing what the model reads.
_MEANINGFUL_KEYS = {"type", "role", "phase", "content", "text", "annotations", "summary", "encrypted_content"}
_MEANINGFUL_KEYS |= {"name", "namespace", "arguments", "input"}
# pi refreshes the prompt cache by repeating a request with the least output that the API allows.
_LEAST_OUTPUT_TOKENS = 16


def can_carry(request: Payload) -> bool:
    """Whether it is a plain turn of a conversation, and not an aside that would break the chain."""
    members = request.members
    limit = short_value(members.get("max_output_tokens"))
    return (
        short_value(members.get("stream")) is True
        and "prompt_cache_key" in members
        and request.text("input") is None
        and members.keys().isdisjoint(("previous_response_id", "conversation", "background", "type"))
        and not (isinstance(limit, int) and limit <= _LEAST_OUTPUT_TOKENS)
    )


def as_frame(request: Payload, is_lite: bool) -> dict[str, Raw]:
    """The members of the `response.create` frame for an HTTP request."""
    members = {"type": encode("response.create"), **request.members}
    if is_lite:
        members["client_metadata"] = lite.marked(members.get("client_metadata"))
    return members


@dataclass
class Chain:
    """A socket's last request with its whole input, and the answer. The service keeps just that much."""

    members: dict[str, Raw]
    input: list[Raw]
    output: list[Raw] = field(default_factory=list)
    # Set once the answer is complete.
    response_id: str | None = None

    def take_item(self, event: bytes) -> None:
        """Keep the item of a `response.output_item.done` event."""
        self.output.append(members_of(event).get("item", Raw(b"null")))

    def complete(self, event: bytes) -> None:
        """Take the final event. Only a completed answer can be continued."""
        response = members_of(members_of(event).get("response"))
        if short_value(response.get("status")) in (None, "completed"):
            self.response_id = short_value(response.get("id"))

    def shortened(self, later: Chain) -> dict[str, Raw] | None:
        """The later request with only its new input, if it extends this one and its answer exactly."""
        if not self.response_id:
            return None
        sent = len(self.input)
        known = sent + len(self.output)
        if len(later.input) <= known or not self._has_same_options(later):
            return None
        if later.input[:sent] != self.input:
            return None
        if not all(map(_is_replay, later.input[sent:known], self.output, strict=False)):
            return None
        return {
            **later.members,
            "input": encode(later.input[known:]),
            "previous_response_id": encode(self.response_id),
        }

    def _has_same_options(self, later: Chain) -> bool:
        """Whether the two requests agree in every member that a continuation may not change."""
        fixed = set(_FIXED_BY_PREWARM)
        if self.input or self.output:
            fixed = (self.members.keys() | later.members.keys()).difference(_FREE_TO_CHANGE)
        return all(self.members.get(key) == later.members.get(key) for key in fixed)


def _is_replay(replayed: Raw, generated: Raw) -> bool:
    return replayed == generated or _means_the_same(json.loads(bytes(replayed)), json.loads(bytes(generated)))


def _means_the_same(replayed: Any, generated: Any) -> bool:
    """Whether a replayed value means what the generated one did.

    pi spells an answer's items its own way: in another order, and without their bookkeeping.
    """
    if isinstance(replayed, dict) and isinstance(generated, dict):
        keys = (replayed.keys() | (generated.keys() & _MEANINGFUL_KEYS)) - {"status"}
        return all(_means_the_same(replayed.get(key), generated.get(key)) for key in keys)
    if isinstance(replayed, list) and isinstance(generated, list):
        return len(replayed) == len(generated) and all(
            map(_means_the_same, replayed, generated, strict=False)
        )
    return bool(replayed == generated) or (replayed in (None, []) and generated in (None, []))
