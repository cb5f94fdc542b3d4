"""What the service remembers on a socket, and how much of a request that makes unnecessary."""

import json
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Raw

from pitap.features.native import lite
from pitap.features.native.items import elements_of, members_of, short_value
from pitap.features.socket.errors import TooLarge
from pitap.wire.payload import Payload, encode

# The service closes a socket on a message of this size or more, counted before compression.
_MAX_MESSAGE = 16 * 2**20
# pi lowers the output limit as the input grows, and the service applies a new limit to a continuation.
_FREE_TO_CHANGE = ("max_output_tokens", "generate")
# What a client cannot leave out of a replayed item without changing what the model reads.
_MEANINGFUL_KEYS = {"type", "role", "phase", "content", "text", "annotations", "summary", "encrypted_content"}
_MEANINGFUL_KEYS |= {"call_id", "name", "namespace", "arguments", "input"}


@dataclass(frozen=True)
class WholeRequest:
    """A `response.create` message with its whole input, however much of that is sent."""

    # Every member but `input` and `previous_response_id`.
    options: dict[str, Raw]
    input: list[Raw]
    # The places of the items that are spelled as the model generated them, and not as pi replays them.
    generated: frozenset[int] = frozenset()

    @classmethod
    def of(cls, payload: Payload, *, is_lite: bool = False) -> WholeRequest:
        """The request in an HTTP body or a message. Of a continuation, this is only the new part."""
        options = {"type": encode("response.create"), **payload.members}
        options.pop("input", None)
        options.pop("previous_response_id", None)
        if is_lite:
            options["client_metadata"] = lite.marked(options.get("client_metadata"))
        return cls(options, payload.items("input"))

    def whole(self) -> bytes:
        """The message that needs no history."""
        return _message(self.options, self.input)


@dataclass(frozen=True)
class History:
    """A completed response: its request's options, and its input followed by its output."""

    response_id: str
    options: dict[str, Raw]
    items: list[Raw]
    generated: frozenset[int]
    # How many of the items were input, and the tokens that the service counted for them.
    input_length: int
    input_tokens: int | None

    @property
    def size(self) -> int:
        """The bytes of its items."""
        return sum(map(len, self.items))

    def followed_by(self, continuation: WholeRequest) -> WholeRequest:
        """The whole request that a client's continuation of this response stands for."""
        return WholeRequest(continuation.options, self.items + continuation.input, self.generated)

    def shortened(self, request: WholeRequest) -> bytes | None:
        """The message with only the new input, if the request extends this history exactly."""
        new_input = request.input[len(self.items) :]
        has_same_options = _fixed_part(self.options) == _fixed_part(request.options)
        if not (new_input and has_same_options and self._begins(request)):
            return None
        return _message({**request.options, "previous_response_id": encode(self.response_id)}, new_input)

    def _begins(self, request: WholeRequest) -> bool:
        for place, (known, asked) in enumerate(zip(self.items, request.input, strict=False)):
            if known != asked and not (place in self.generated and _is_replay(asked, known)):
                return False
        return True


@dataclass
class Recording:
    """Collects the answer to a request, to make a history of the two."""

    request: WholeRequest
    output: list[Raw] = field(default_factory=list)

    def take_item(self, event: bytes) -> None:
        """Keep the item of a `response.output_item.done` event."""
        self.output.append(members_of(event).get("item", Raw(b"null")))

    def history(self, final_event: bytes) -> History | None:
        """The history, if the answer completed and all of its items were seen."""
        response = members_of(members_of(final_event).get("response"))
        response_id = short_value(response.get("id"))
        if not isinstance(response_id, str) or short_value(response.get("status")) not in (None, "completed"):
            return None
        # The Codex backend leaves this list empty.
        if len(elements_of(response.get("output"))) not in (0, len(self.output)):
            return None
        tokens = short_value(members_of(response.get("usage")).get("input_tokens"))
        request = self.request
        items = request.input + self.output
        return History(
            response_id,
            request.options,
            items,
            generated=request.generated.union(range(len(request.input), len(items))),
            input_length=len(request.input),
            input_tokens=tokens if isinstance(tokens, int) else None,
        )


def _message(options: dict[str, Raw], items: list[Raw]) -> bytes:
    """The JSON of a message. Raises TooLarge, before any copy is made of what cannot be sent."""
    if sum(map(len, items)) < _MAX_MESSAGE:
        message = msgspec.json.encode({**options, "input": items})
        if len(message) < _MAX_MESSAGE:
            return message
    raise TooLarge


def _fixed_part(options: dict[str, Raw]) -> dict[str, object]:
    """The options that a continuation may not change."""
    fixed: dict[str, object] = {key: raw for key, raw in options.items() if key not in _FREE_TO_CHANGE}
    # This one only asks for a diagnosis, and names another response each time.
    cache_options = members_of(options.get("prompt_cache_options"))
    cache_options.pop("comparison_response_id", None)
    return fixed | {"prompt_cache_options": cache_options}


def _is_replay(replayed: Raw, generated: Raw) -> bool:
    return _means_the_same(json.loads(bytes(replayed)), json.loads(bytes(generated)))


def _means_the_same(replayed: Any, generated: Any) -> bool:
    """Whether a replayed value means what the generated one did.

    pi spells an answer's items its own way: in another order, and without their bookkeeping.
    """
    if isinstance(replayed, dict) and isinstance(generated, dict):
        keys = (replayed.keys() | (generated.keys() & _MEANINGFUL_KEYS)) - {"status"}
        return all(_means_the_same(replayed.get(key), generated.get(key)) for key in keys)
    if isinstance(replayed, list) and isinstance(generated, list):
        if len(replayed) != len(generated):
            return False
        return all(map(_means_the_same, replayed, generated, strict=True))
    return bool(replayed == generated) or (replayed in (None, []) and generated in (None, []))
