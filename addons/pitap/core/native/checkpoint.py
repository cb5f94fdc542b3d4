"""OpenAI's opaque checkpoint of the messages that pi compacts, and its replay in place of pi's summary."""

import json
from typing import Any

import msgspec
from msgspec import Raw

from pitap.core.draft import Draft
from pitap.core.loose import member, objects, parse_object, text
from pitap.core.native.items import of_input, parts, word
from pitap.core.tracker import estimated_tokens
from pitap.core.turn import Change, Exchange, Origin

TRIGGER = {"type": "compaction_trigger"}
TRIGGER_HEADERS = {"x-codex-beta-features": "remote_compaction_v2"}
RETAINED_TOKENS = 64_000
# pi puts its summary in the first user message, after the tools and the instructions.
_SUMMARY = "<summary>\n{}\n</summary>"
_REPLAYED = Change("input", "pi's summary", "the checkpoint")


class Checkpoint(msgspec.Struct, frozen=True):
    """As stored in pi's session, in the `details` of the compaction that it stands for."""

    host: str
    login: str
    account: str | None
    model: str
    # The user's own words, which Codex too sends again ahead of the item.
    messages: list[str]
    item: dict[str, Any]

    def suits(self, origin: Origin, model: str | None) -> bool:
        own = (self.host, self.login, self.account, self.model)
        return own == (origin.host, origin.login, origin.account, model)


def is_trigger(items: list[Raw]) -> bool:
    return bool(items) and word(parts(items[-1]).get("type")) == TRIGGER["type"]


def from_answer(exchange: Exchange, earlier_summary: str | None, budget: int) -> Checkpoint | None:
    """The checkpoint that a trigger brought, with the newest user messages that fit `budget` tokens."""
    events = [parse_object(event) for event in exchange.events[:-1] if b'"compaction"' in event]
    output = [member(event, "item") for event in events if event.get("type") == "response.output_item.done"]
    if exchange.events:
        output += objects(member(parse_object(exchange.events[-1]), "response").get("output"))
    item = next((it for it in output if it.get("type") == "compaction" and it.get("encrypted_content")), None)
    origin, turn = exchange.origin, exchange.turn
    if not (item and exchange.payload and turn.model and turn.outcome == "completed"):
        return None
    messages: list[str] = []
    for said in filter(None, map(_user_text, reversed(exchange.payload.items("input")))):
        budget -= estimated_tokens(len(said))
        if budget < 0 or (earlier_summary and _holds(said, earlier_summary)):
            break
        messages.append(said)
    return Checkpoint(origin.host, origin.login, origin.account, turn.model, messages[::-1], item)


def replay(draft: Draft, summary: str, checkpoint: Checkpoint) -> None:
    """Swap the summary for the checkpoint. A request without that summary is left alone."""
    items = of_input(draft)
    index = next((at for at, raw in enumerate(items) if word(parts(raw).get("role")) == "user"), None)
    if index is None or not _holds(_user_text(items[index]), summary):
        return
    said = [{"role": "user", "content": [{"type": "input_text", "text": it}]} for it in checkpoint.messages]
    draft.set("input", [*items[:index], *said, checkpoint.item, *items[index + 1 :]], _REPLAYED)


def was_replayed(exchange: Exchange) -> bool:
    return _REPLAYED in exchange.changes


def _holds(message: str, summary: str) -> bool:
    return message.endswith(_SUMMARY.format(summary))


def _user_text(raw: Raw) -> str:
    item = parts(raw)
    if word(item.get("role")) != "user" or "content" not in item:
        return ""
    content = json.loads(bytes(item["content"]))
    return text(content) or "\n".join(filter(None, (text(part.get("text")) for part in objects(content))))
