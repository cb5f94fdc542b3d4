"""What keeps a request from reusing the cache of an earlier one."""

from dataclasses import dataclass, field


@dataclass
class Difference:
    """The places where two requests differ. The ledger stores it, so it holds no text."""

    # Of `instructions`, `tools`, `text` and `history`.
    changed: list[str] = field(default_factory=list)
    history_known: bool = True
    # The first item that differs, counted from 1 in the later request, and what used to be there.
    item: int | None = None
    item_kind: str | None = None
    items_before: int | None = None
    items_now: int | None = None
    tools_added: list[str] = field(default_factory=list)
    tools_removed: list[str] = field(default_factory=list)
    tools_changed: list[str] = field(default_factory=list)
    # The first line of the instructions that differs, counted from 1.
    line: int | None = None

    def describe_tools(self) -> str:
        """Name the tools that differ, as a clause."""
        clauses = []
        for names, verb in (
            (self.tools_added, "added"),
            (self.tools_removed, "removed"),
            (self.tools_changed, "redefined"),
        ):
            if len(names) == 1:
                clauses.append(f"the tool {names[0]} was {verb}")
            elif names:
                clauses.append(f"the tools {', '.join(names)} were {verb}")
        return " and ".join(clauses) or "the list of tools changed"

    def describe_instructions(self) -> str:
        """Say where the instructions differ, as a clause."""
        if self.line:
            return f"the instructions changed at line {self.line}"
        return "the instructions changed"

    def describe_history(self) -> str:
        """Say where the history differs, as a clause."""
        text = f"the history was edited at item {self.item} ({self.item_kind})"
        if (self.items_now or 0) < (self.items_before or 0):
            counts = f"from {self.items_before} items to {self.items_now}"
            text += f" and shrank {counts}, as after compaction or a move to another branch"
        return text
