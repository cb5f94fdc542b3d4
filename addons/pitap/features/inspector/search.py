"""Finds words in a session."""

import re
from dataclasses import dataclass

from pitap.features.context.records import Item
from pitap.features.inspector.conversation import ConversationEntry

_AROUND = 90


@dataclass
class Hit:
    """The first match in one item, with the text around it."""

    entry: ConversationEntry
    item: Item
    before: str
    match: str
    after: str
    # How many matches the item has.
    count: int


def find(conversation: list[ConversationEntry], words: str) -> list[Hit]:
    """The items that hold these words in this order, whatever their case. The latest come first."""
    if not words.split():
        return []
    pattern = re.compile(r"\s+".join(map(re.escape, words.split())), re.IGNORECASE)
    hits = []
    for entry in reversed(conversation):
        for item in filter(None, (entry.result, entry.item)):
            text = item.text
            found = pattern.search(text)
            if found:
                before = text[max(0, found.start() - _AROUND) : found.start()]
                after = text[found.end() : found.end() + 2 * _AROUND]
                hits.append(Hit(entry, item, before, found[0], after, len(pattern.findall(text))))
    return hits
