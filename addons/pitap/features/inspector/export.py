"""Makes one self-contained file of a session or a turn."""

import base64
import hashlib
import time
from dataclasses import dataclass

from markupsafe import Markup

import pitap
from pitap.features.context import breakdown
from pitap.features.context.records import RecordedRequest
from pitap.features.context.transcript import NotKept
from pitap.features.inspector import conversation, har, markup, textless
from pitap.features.inspector.rows import TurnRow
from pitap.features.inspector.source import Missing, SessionData, Source, Texts
from pitap.store.tables import turns
from pitap.util.errors import PitapError

_WITH_TEXT = (
    "with prompts, answers, tool output, pictures and file paths. Whatever looks like a credential is "
    "masked. Read it before you share it."
)
_WITHOUT_TEXT = (
    "as shapes, sizes, timings, costs, model names and error codes only. It has no prompts, answers, "
    "tool names, paths, headers, or ids of sessions and accounts."
)


@dataclass(frozen=True)
class ExportOptions:
    """What to export, and in which format."""

    as_har: bool
    turn_id: int | None
    with_text: bool


@dataclass(frozen=True)
class Export:
    """A file that is ready to be saved."""

    content: bytes
    # Sentences that say what it holds. They are in the file too.
    description: str


def session_of(source: Source, wanted: str | None, turn_id: int | None) -> SessionData:
    """The session that is named, or else that of the turn, or else the latest."""
    source.refresh()
    if turn_id and wanted is None:
        found = source.read(lambda db: turns.select(db, "WHERE id = ?", turn_id))
        if not found:
            raise Missing(f"There is no turn {turn_id}. `pitap log` lists the turns with their numbers.")
        session_id = found[0].session
        if session_id is None:
            raise Missing(f"Turn {turn_id} belongs to no session. `pitap last --payload` may show it.")
    else:
        session_id = source.find(wanted)
    if session_id is None:
        raise PitapError("There is no session to export yet. Send a prompt in `pitap pi` first.")
    return source.session(source.texts(session_id))


def make(session: SessionData, choice: ExportOptions) -> Export:
    """Export a session or a turn. Raises Missing if the texts are wanted, and none are kept."""
    # An answer in flight may end in half a secret, which no pattern finds.
    stored = [turn for turn in session.turns if turn.id]
    session = SessionData(session.listed, stored, Texts(session.transcript))
    if not choice.with_text:
        session = textless.stripped(session)
    rows = [session.turn(choice.turn_id)] if choice.turn_id else session.turns
    ids = {turn.id for turn in rows}
    requests = [request for request in session.transcript.requests if request.turn.id in ids]
    if choice.with_text and not requests:
        what = f"Turn {choice.turn_id}" if choice.turn_id else "This session"
        raise Missing(f"{NotKept(what)} With --no-text, its figures can still be exported.")
    description = _describe(rows, requests, choice)
    if choice.as_har:
        return Export(har.archive(session, rows, description), description)
    return Export(_page(session, rows, requests, choice, description).encode(), description)


def _describe(rows: list[TurnRow], requests: list[RecordedRequest], choice: ExportOptions) -> str:
    ordinary = {turn.id for turn in rows if turn.kind == "turn"}
    what = f"{len(ordinary):,} turns" if len(ordinary) != 1 else "1 turn"
    detail = _WITH_TEXT if choice.with_text else _WITHOUT_TEXT
    description = f"It holds {what} {detail}"
    lost = ordinary - {request.turn.id for request in requests}
    if lost:
        description += f" For {len(lost):,} of them only the figures were still kept."
    return description


def _page(
    session: SessionData,
    rows: list[TurnRow],
    requests: list[RecordedRequest],
    choice: ExportOptions,
    description: str,
) -> str:
    style = markup.style_sheet()
    latest = None
    if requests:
        latest = session.transcript.find(choice.turn_id)
    return markup.render(
        "export",
        session=session,
        rows=rows,
        entries=conversation.entries(session.texts, requests) if requests else [],
        breakdown=latest and breakdown.of(session.transcript, latest),
        description=description,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        made_by=f"pitap {pitap.__version__}",
        now=time.time(),
        links=None,
        chosen=choice.turn_id,
    )
