"""`pitap why`."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from pitap.app import session_list
from pitap.app.action import Call, Reply, action
from pitap.features.context import changes
from pitap.features.context.history import NO_SESSION, History
from pitap.features.context.transcript import NotKept, Transcript
from pitap.features.insight import explanation
from pitap.features.insight.explanation import Explanation

# The causes of a miss that can be shown as lines of text.
_QUOTABLE = ("instructions", "tools", "history")
_MOST_LINES = 100


@action
async def explain(
    call: Call, *, turn: Annotated[int, Field(ge=1, lt=2**63)] | None = None, session: str | None = None
) -> Reply[Explanation]:
    """Explain a turn: by default the last one, which for a slash command is its session's."""
    session_id = await session_list.chosen(call, session)
    history = call.hub.service(History)
    await history.catch_up()
    found = await call.hub.ledger.read(lambda db: explanation.read(db, turn, session_id))
    explained = found.turn
    if explained and any(finding.cause in _QUOTABLE for finding in found.findings):
        with suppress(NotKept):
            found.changed_lines = await history.read(
                explained.session or NO_SESSION, lambda kept: _changed_lines(kept, explained.id)
            )
    return Reply(found, lambda: explanation.view(found))


def _changed_lines(transcript: Transcript, turn_id: int | None) -> list[str]:
    request = transcript.find(turn_id)
    if request.previous is None:
        return []
    diff = changes.between(transcript, transcript.requests[request.previous], request)
    edit = next((edit for edit in diff.edits if edit.area != "settings"), None)
    # A whole tool or item is better named than quoted.
    if not edit or edit.action != "changed":
        return []
    return [line for line in edit.lines if line.startswith(("+", "-"))][:_MOST_LINES]
