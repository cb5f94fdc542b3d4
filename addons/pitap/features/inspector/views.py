"""The pages, each with the values for its template."""

from collections.abc import Sequence
from dataclasses import dataclass

from pitap.features.context import breakdown, changes
from pitap.features.context.records import Item, RecordedRequest
from pitap.features.insight import explanation
from pitap.features.inspector import conversation, search
from pitap.features.inspector.handlers import Page
from pitap.features.inspector.source import Missing, SessionData, Texts

type Values = dict[str, object]

_LISTED_SESSIONS = 50
_SEARCHED_SESSIONS = 1000
_ENTRIES_ON_A_PAGE = 120
_ROWS_ON_A_PAGE = 100


@dataclass
class Stretch[T]:
    """One page of a long list, with where the pages beside it start."""

    shown: Sequence[T]
    earlier: int | None
    later: int | None

    @classmethod
    def of(cls, everything: Sequence[T], start: int, length: int) -> Stretch[T]:
        start = min(start, max(0, len(everything) - 1))
        end = start + length
        earlier = max(0, start - length) if start else None
        later = end if end < len(everything) else None
        return cls(everything[start:end], earlier, later)


class OverviewPage(Page):
    """The front page, which lists the sessions."""

    template = "overview"

    def values(self, texts: Texts | None, *path: str) -> Values:
        words = self.get_query_argument("q", "")
        limit = self.number("limit") or _LISTED_SESSIONS
        report = self.site.source.listing(_SEARCHED_SESSIONS if words else limit + 1)
        found = [
            session
            for session in report.sessions
            if words.casefold() in f"{session.title or ''} {session.folder or ''} {session.id}".casefold()
        ]
        more = 4 * limit if len(found) > limit else None
        return {"sessions": found[:limit], "window": report.window, "words": words, "more": more}


class SessionPage(Page):
    """The base of the pages about one session."""

    def values(self, texts: Texts | None, *path: str) -> Values:
        assert texts
        session = self.site.source.session(texts)
        return {"session": session, "chosen": None, "words": ""} | self.details(session, *map(int, path))

    def details(self, session: SessionData, *numbers: int) -> Values:
        raise NotImplementedError

    def chosen_request(self, session: SessionData, parameter: str) -> RecordedRequest | None:
        """The request of the turn in the query, by default the latest. None if it is not kept."""
        turn_id = self.number(parameter)
        if turn_id is not None:
            return session.request(turn_id)
        return session.transcript.find(None) if session.transcript.requests else None


class ConversationPage(SessionPage):
    """A session's messages and tool calls, in order."""

    template = "conversation"

    def details(self, session: SessionData, *numbers: int) -> Values:
        entries = conversation.entries(session.texts)
        turn_id = self.number("turn")
        start = self.number("start")
        if turn_id is not None:
            start = conversation.start_of(entries, turn_id)
        if start is None:
            # The last page moves on half a page at a time, and not under the reader with every entry.
            half = _ENTRIES_ON_A_PAGE // 2
            start = max(0, len(entries) // half - 1) * half
        return {"stretch": Stretch.of(entries, start, _ENTRIES_ON_A_PAGE), "chosen": turn_id}


class TurnsPage(SessionPage):
    """The table of a session's turns."""

    template = "turns"

    def details(self, session: SessionData, *numbers: int) -> Values:
        return {"stretch": Stretch.of(session.turns[::-1], self.number("start") or 0, _ROWS_ON_A_PAGE)}


class ContextPage(SessionPage):
    """What fills the context of one request."""

    template = "context"

    def details(self, session: SessionData, *numbers: int) -> Values:
        request = self.chosen_request(session, "turn")
        if request is None:
            return {"breakdown": None}
        found = breakdown.of(session.transcript, request)
        stretch = Stretch.of(found.entries, self.number("start") or 0, _ROWS_ON_A_PAGE // 2)
        return {"breakdown": found, "stretch": stretch, "chosen": request.turn.id}


class DiffPage(SessionPage):
    """What changed between two requests."""

    template = "diff"

    def details(self, session: SessionData, *numbers: int) -> Values:
        later = self.chosen_request(session, "to")
        earlier = session.request(self.number("from"))
        if later and later.previous is not None and self.number("from") is None:
            earlier = session.transcript.requests[later.previous]
        values: Values = {"earlier": earlier, "later": later, "diff": None, "chosen": later and later.turn.id}
        if earlier and later:
            diff = changes.between(session.transcript, earlier, later)
            stretch = Stretch.of(diff.edits, self.number("start") or 0, _ROWS_ON_A_PAGE // 2)
            values |= {"diff": diff, "stretch": stretch}
        return values


class SearchPage(SessionPage):
    """The places in a session that hold some words."""

    template = "search"

    def details(self, session: SessionData, *numbers: int) -> Values:
        words = self.get_query_argument("q", "")
        hits = search.find(conversation.entries(session.texts), words)
        stretch = Stretch.of(hits, self.number("start") or 0, _ROWS_ON_A_PAGE // 2)
        return {"words": words, "found": len(hits), "stretch": stretch}


class TurnPage(SessionPage):
    """One request and its answer."""

    template = "turn"

    def details(self, session: SessionData, *numbers: int) -> Values:
        (turn_id,) = numbers
        turn = session.turn(turn_id)
        findings = self.site.source.read(lambda db: explanation.read(db, turn_id)).findings
        ids = [other.id for other in session.turns if other.id]
        return {
            "turn": turn,
            "request": session.request(turn_id),
            "findings": findings,
            "chosen": turn_id,
            "before": max((other for other in ids if other < turn_id), default=None),
            "after": min((other for other in ids if other > turn_id), default=None),
        }


class ItemPage(SessionPage):
    """One item of the conversation, in full."""

    template = "item"

    def details(self, session: SessionData, *numbers: int) -> Values:
        return {"item": item_of(session, numbers[0])}


def item_of(session: SessionData, item_id: int) -> Item:
    if item_id >= len(session.transcript.items):
        raise Missing("This item is no longer kept.")
    return session.transcript.items[item_id]
