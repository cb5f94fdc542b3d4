"""Serves the kept sessions: `pitap context`, `pitap diff`, and the updates for a page."""

from typing import Annotated

import msgspec
from pydantic import Field

from pitap.app import session_list
from pitap.app.action import Call, Reply, action
from pitap.features.context import breakdown, changes, views
from pitap.features.context.breakdown import Breakdown
from pitap.features.context.changes import Diff
from pitap.features.context.history import NO_SESSION, History
from pitap.features.context.records import Cursor, Update
from pitap.features.context.transcript import Transcript
from pitap.store.tables import turns
from pitap.util.errors import PitapError, UsageError

TurnId = Annotated[int, Field(ge=1, lt=2**63)]


@action
async def context(
    call: Call,
    *,
    turn: TurnId | None = None,
    session: str | None = None,
    limit: Annotated[int, Field(ge=0)] = 10,
) -> Reply[Breakdown]:
    """What fills the context of a turn, by default the latest. `limit` shortens only the view."""
    session_id = await _session_of(call, turn, session)
    history = call.hub.service(History)
    found = await history.read(session_id, lambda kept: breakdown.of(kept, kept.find(turn)), texts=False)
    return Reply(found, lambda: views.context(found, limit))


@action
async def diff(
    call: Call,
    *,
    earlier: TurnId | None = None,
    later: TurnId | None = None,
    session: str | None = None,
    whole: bool = False,
) -> Reply[Diff]:
    """What changed from one turn to another: by default to the latest, from the one before it."""
    session_id = await _session_of(call, later, session)
    if earlier and await _session_of(call, earlier, None) != session_id:
        raise UsageError(f"Turns {earlier} and {later} belong to different sessions.")

    def compare(transcript: Transcript) -> Diff:
        request = transcript.find(later) if later else transcript.latest()
        if earlier:
            return changes.between(transcript, transcript.find(earlier), request)
        if before := transcript.before(request):
            return changes.between(transcript, before, request)
        raise PitapError(
            "That is the first request kept of its session, so there is none to compare it with."
        )

    found = await call.hub.service(History).read(session_id, compare)
    return Reply(found, lambda: views.diff(found, whole=whole))


@action
async def updates(call: Call, *, session: str, cursor: dict[str, str | int] | None = None) -> Reply[Update]:
    """What is new in a session since a `Cursor`. The session is given by its whole id."""
    try:
        start = msgspec.convert(cursor or {}, Cursor)
    except msgspec.ValidationError as error:
        raise UsageError(f"cursor: {error}") from None
    update = await call.hub.service(History).update(session, start)
    return Reply(update, lambda: f"{len(update.requests)} requests, {len(update.items)} items")


@action
async def kept(call: Call, *, sessions: list[str]) -> Reply[list[str]]:
    """Those of these sessions whose texts can be shown."""
    found = await call.hub.service(History).kept(sessions)
    return Reply(found, lambda: "\n".join(found))


async def _session_of(call: Call, turn_id: int | None, wanted: str | None) -> str:
    """The id of a turn's session, or else of the named one, the caller's or the latest."""
    session = await session_list.chosen(call, wanted)
    turn = await call.hub.ledger.read(lambda db: turns.chosen(db, turn_id, session))
    if wanted and turn and turn.session != session:
        raise UsageError(f"Turn {turn_id} belongs to another session.")
    if not turn:
        raise PitapError("There is no turn to show yet. Send a prompt in `pitap pi`, then ask again.")
    if turn.kind not in ("turn", "prewarm"):
        raise UsageError(f"Row {turn_id} ({turn.kind}) is not a turn of a conversation.")
    return turn.session or NO_SESSION
