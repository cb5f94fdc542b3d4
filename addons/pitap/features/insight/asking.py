"""Asks the service for the cause of a cache miss, with an API key and `history.ask_miss_cause`."""

from pitap.app.draft import Draft
from pitap.app.hooks import Hooks
from pitap.features.insight.cache_misses import has_modern_cache
from pitap.util.bounded import remember
from pitap.util.fields import member, name, parse_object
from pitap.wire.payload import Payload
from pitap.wire.turn import Exchange, Origin

_OPTIONS = "prompt_cache_options"
_COMPARISON = "comparison_response_id"
_REMEMBERED = 1000

# An account and a prompt cache key.
type _Conversation = tuple[str | None, str]


class CauseAsker:
    """Names a conversation's last response in its next request, for the service to compare them."""

    def __init__(self) -> None:
        self._last_response: dict[_Conversation, str] = {}

    def connect(self, hooks: Hooks) -> None:
        """Begin to follow and edit requests."""
        hooks.turn_ended.connect(self._remember)
        hooks.edit.add(self._ask)

    def _remember(self, exchange: Exchange) -> None:
        conversation = _conversation(exchange.origin, exchange.payload)
        if conversation and exchange.response_id and exchange.turn.input_tokens:
            remember(self._last_response, conversation, exchange.response_id, _REMEMBERED)

    def _ask(self, draft: Draft) -> None:
        if not draft.settings.history.ask_miss_cause or not has_modern_cache(draft.model):
            return
        conversation = _conversation(draft.origin, draft.payload)
        options = parse_object(bytes(draft.current(_OPTIONS) or b""))
        if conversation and conversation in self._last_response and _COMPARISON not in options:
            draft.set(_OPTIONS, options | {_COMPARISON: self._last_response[conversation]})


def _conversation(origin: Origin, payload: Payload | None) -> _Conversation | None:
    """None unless the service can be asked: the subscriptions reject the option."""
    if origin.login != "api_key" or not payload:
        return None
    cache_key = name(payload.text("prompt_cache_key"))
    return (origin.account, cache_key) if cache_key else None


def reported_cause(exchange: Exchange) -> str | None:
    """The service's code for the cause of a miss, such as `tools_changed`."""
    if not exchange.events or b"prompt_cache_diagnostics" not in exchange.events[-1]:
        return None
    event = parse_object(exchange.events[-1])
    return name(member(member(event, "response") or event, "prompt_cache_diagnostics").get("reason"))
