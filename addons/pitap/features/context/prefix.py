"""Where a request stops being an extension of an earlier one. It needs none of their texts.

The prompt cache serves the start of a request that an earlier one shares.
"""

from dataclasses import dataclass
from itertools import takewhile

from pitap.features.context.difference import Difference
from pitap.features.context.records import Item, RecordedRequest
from pitap.features.context.transcript import Transcript, shared_start


@dataclass(frozen=True)
class Layout:
    """A request's context in three parts. Tools and instructions that come later count as history."""

    tools: list[Item]
    instructions: list[Item]
    history: list[int]
    # The number in `input` of the history's first item, counted from 1.
    first_number: int

    @classmethod
    def of(cls, transcript: Transcript, request: RecordedRequest) -> Layout:
        ids = transcript.ids_of(request)
        items = (transcript.items[item_id] for item_id in ids)
        preamble = list(takewhile(lambda item: item.kind in ("tools", "instructions"), items))
        return cls(
            tools=[item for item in preamble if item.kind == "tools"],
            instructions=[item for item in preamble if item.kind == "instructions"],
            history=ids[len(preamble) :],
            first_number=len(preamble) - request.head + 1,
        )

    @property
    def instruction_lines(self) -> list[str] | None:
        """The lines of the instructions. None if a text has been dropped."""
        if any(item.json is None for item in self.instructions):
            return None
        return "\n".join(item.text for item in self.instructions).split("\n")


def difference(transcript: Transcript, earlier: RecordedRequest, later: RecordedRequest) -> Difference:
    """Compare two requests of a session."""
    found = Difference(history_known=earlier.whole and later.whole)
    before = Layout.of(transcript, earlier)
    now = Layout.of(transcript, later)
    # A request with no items, such as a prewarm, promises nothing.
    if found.history_known and earlier.length:
        _compare_instructions(before, now, found)
        _compare_tools(before, now, found)
    if earlier.fields.get("text") != later.fields.get("text"):
        found.changed.append("text")
    shared = shared_start(before.history, now.history)
    if found.history_known and shared < len(before.history):
        found.changed.append("history")
        found.item = now.first_number + shared
        found.item_kind = transcript.items[before.history[shared]].type
        found.items_before = earlier.length - earlier.head
        found.items_now = later.length - later.head
    return found


def _compare_instructions(before: Layout, now: Layout, found: Difference) -> None:
    if before.instructions == now.instructions:
        return
    found.changed.append("instructions")
    old_lines = before.instruction_lines
    new_lines = now.instruction_lines
    if old_lines is not None and new_lines is not None and old_lines != new_lines:
        found.line = shared_start(old_lines, new_lines) + 1


def _compare_tools(before: Layout, now: Layout, found: Difference) -> None:
    if before.tools == now.tools:
        return
    found.changed.append("tools")
    old = {part.name: part for item in before.tools for part in item.parts}
    new = {part.name: part for item in now.tools for part in item.parts}
    found.tools_added = [name for name in new if name not in old]
    found.tools_removed = [name for name in old if name not in new]
    found.tools_changed = [name for name in new if name in old and old[name] != new[name]]
