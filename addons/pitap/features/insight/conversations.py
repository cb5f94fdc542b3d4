"""Remembers each conversation's last request, so that the next one can be compared with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pitap.features.insight import prefix
from pitap.features.insight.evidence import Evidence
from pitap.features.insight.prefix import Fingerprint, Item
from pitap.wire.payload import Payload
from pitap.wire.turn import Turn

MAX_CONVERSATIONS = 500
# Over all conversations. An item takes about 130 bytes.
MAX_ITEMS = 2 * prefix.MAX_ITEMS

# A session, and the hash of a prompt cache key: one session can run several conversations side by side.
_Key = tuple[str | None, int | None]


@dataclass
class _Conversation:
    # The last request that reported its tokens.
    turn: Turn | None = None
    request: Fingerprint | None = None
    # The last answer, and the history that a request gets by naming it.
    response_id: str | None = None
    history: list[Item] | None = None

    @property
    def size(self) -> int:
        return max(len(self.history or ()), len(self.request.items or ()) if self.request else 0)


class Conversations:
    def __init__(self) -> None:
        # The least recently active first.
        self._by_key: dict[_Key, _Conversation] = {}
        self._items = 0

    def observe(
        self, turn: Turn, payload: Payload, response_id: str | None, answer: Sequence[bytes]
    ) -> tuple[Evidence, Turn | None]:
        """Take an ended turn with its answer's item events. Also returns the turn it was compared with."""
        cache_key = payload.text("prompt_cache_key")
        key = turn.session, None if cache_key is None else hash(cache_key)
        if cache_key is None and turn.client == "pi":
            return Evidence(aside=True), None
        if key == (None, None):
            return Evidence(), None
        own = self._by_key.get(key)
        last = own or self._sibling(turn.session) or _Conversation()
        inherited: list[Item] | None = []
        if named := payload.text("previous_response_id"):
            inherited = last.history if named == last.response_id else None
        request = prefix.fingerprint(payload, inherited, last.history or ())
        evidence, compared = Evidence(effort=request.effort), last.turn
        if last.request:
            evidence.difference, evidence.new_cache_key = prefix.difference(last.request, request), not own
        current = _Conversation(**vars(own)) if own else _Conversation()
        if turn.input_tokens:
            current.turn, current.request = turn, request
        if turn.outcome in ("completed", "incomplete"):
            current.response_id = response_id
            current.history = None if request.items is None else request.items + prefix.answer_items(answer)
        self._keep(key, current)
        return evidence, compared

    def _sibling(self, session: str | None) -> _Conversation | None:
        return next(
            (one for key, one in reversed(self._by_key.items()) if session and key[0] == session), None
        )

    def _keep(self, key: _Key, conversation: _Conversation) -> None:
        self._items += conversation.size - self._by_key.pop(key, _Conversation()).size
        self._by_key[key] = conversation
        while len(self._by_key) > 1 and (len(self._by_key) > MAX_CONVERSATIONS or self._items > MAX_ITEMS):
            self._items -= self._by_key.pop(next(iter(self._by_key))).size
