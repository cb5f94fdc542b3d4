"""OpenAI's opaque checkpoint of the messages that pi compacts, and its replay in place of pi's summary."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Raw

from pitap.app.draft import Draft
from pitap.features.native.items import input_items, members_of, short_value
from pitap.util.fields import member, objects, parse_object, text
from pitap.wire.tracker import estimated_tokens
from pitap.wire.turn import Change, Exchange, Origin

TRIGGER = {"type": "compaction_trigger"}
TRIGGER_HEADERS = {"x-codex-beta-features": "remote_compaction_v2"}
RETAINED_TOKENS = 64_000
# pi puts its summary in the first user message, after the tools and the instructions.
_SUMMARY = "<summary>\n{}\n</summary>"
_REPLAYED = Change("input", "pi's summary", "the checkpoint")


class Checkpoint(msgspec.Struct, frozen=True):
    """A checkpoint, as stored in pi's session in the `details` of the compaction that it stands for."""

    host: str
    login: str
    account: str | None
    model: str
    # The user's own words, which Codex too sends again ahead of the item.
    messages: list[str]
    item: dict[str, Any]

    def suits(self, origin: Origin, model: str | None) -> bool:
        """Whether a request goes to the host, account and model that made this checkpoint."""
        own = (self.host, self.login, self.account, self.model)
        return own == (origin.host, origin.login, origin.account, model)


def is_trigger(items: list[Raw]) -> bool:
    """Whether a request with these input items asks for a checkpoint."""
    return bool(items) and short_value(members_of(items[-1]).get("type")) == TRIGGER["type"]


def from_answer(exchange: Exchange, earlier_summary: str | None, budget: int) -> Checkpoint | None:
    """The checkpoint that a trigger brought, with the newest user messages that fit `budget` tokens."""
    origin = exchange.origin
    turn = exchange.turn
    item = _compaction_item(exchange.events)
    if not (item and exchange.payload and turn.model and turn.outcome == "completed"):
        return None
    messages = _newest_user_messages(exchange.payload.items("input"), earlier_summary, budget)
    return Checkpoint(origin.host, origin.login, origin.account, turn.model, messages, item)


def _compaction_item(events: Sequence[bytes]) -> dict[str, Any] | None:
    """The answer's encrypted item, from its own event or else from the final one."""
    if not events:
        return None
    parsed = [parse_object(event) for event in events[:-1] if b'"compaction"' in event]
    output = [member(event, "item") for event in parsed if event.get("type") == "response.output_item.done"]
    output += objects(member(parse_object(events[-1]), "response").get("output"))
    for item in output:
        if item.get("type") == "compaction" and item.get("encrypted_content"):
            return item
    return None


def _newest_user_messages(items: list[Raw], earlier_summary: str | None, budget: int) -> list[str]:
    """The user's messages since the earlier summary, as many as fit `budget` tokens, oldest first."""
    messages = []
    for item in reversed(items):
        message = _user_text(item)
        if not message:
            continue
        budget -= estimated_tokens(len(message))
        if budget < 0 or (earlier_summary and _ends_with_summary(message, earlier_summary)):
            break
        messages.append(message)
    return messages[::-1]


def replay(draft: Draft, summary: str, checkpoint: Checkpoint) -> None:
    """Swap the summary for the checkpoint. A request without that summary is left alone."""
    items = input_items(draft)
    index = next(
        (at for at, raw in enumerate(items) if short_value(members_of(raw).get("role")) == "user"), None
    )
    if index is None or not _ends_with_summary(_user_text(items[index]), summary):
        return
    retained = [
        {"role": "user", "content": [{"type": "input_text", "text": message}]}
        for message in checkpoint.messages
    ]
    draft.set("input", [*items[:index], *retained, checkpoint.item, *items[index + 1 :]], _REPLAYED)


def was_replayed(exchange: Exchange) -> bool:
    return _REPLAYED in exchange.changes


def _ends_with_summary(message: str, summary: str) -> bool:
    return message.endswith(_SUMMARY.format(summary))


def _user_text(raw: Raw) -> str:
    """The text of a user's message. Any other item has none."""
    item = members_of(raw)
    if short_value(item.get("role")) != "user" or "content" not in item:
        return ""
    content = json.loads(bytes(item["content"]))
    return text(content) or "\n".join(filter(None, (text(part.get("text")) for part in objects(content))))
