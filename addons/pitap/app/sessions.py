"""The sessions seen since the daemon started."""

import time
from collections.abc import Iterator

from pitap.app.session import Session
from pitap.util.session_names import pick

MAX_SESSIONS = 1000


class Sessions:
    """The daemon's sessions by id. The least recently seen make room for new ones."""

    def __init__(self) -> None:
        self._by_id: dict[str, Session] = {}

    def __iter__(self) -> Iterator[Session]:
        """The most recently seen first."""
        return reversed(list(self._by_id.values()))

    def get(self, session_id: str | None) -> Session | None:
        return self._by_id.get(session_id or "")

    def touch(self, session_id: str) -> Session:
        """The session with this id, made if need be, and marked as just seen."""
        session = self._by_id.pop(session_id, None) or Session(session_id)
        if len(self._by_id) >= MAX_SESSIONS:
            idle = min(self._by_id.values(), key=lambda other: (other.attached, other.tier is not None))
            del self._by_id[idle.id]
        session.last_seen = time.time()
        self._by_id[session_id] = session
        return session

    def adopt(self, session_id: str, launch: str) -> None:
        """Make an unknown session a sub-agent of the attached pi whose proxy URL it uses.

        Such sessions run inside that pi's process, with no bridge of their own to name their parent.
        """
        if session_id in self._by_id:
            return
        for other in self:
            if other.attached and other.launch == launch:
                self.touch(session_id).follow(other)
                return

    def running(self) -> list[Session]:
        """The sessions that have not ended, the most recently seen first."""
        return [session for session in self if not session.has_ended]

    def titles(self) -> dict[str, str | None]:
        """Each session's id, with its name or, while it runs, its first prompt."""
        return {session.id: session.name if session.has_ended else session.title for session in self}

    def find(self, wanted: str) -> Session:
        """The one session with this name or part of an id. `session_list.find` also knows the ledger's."""
        return self._by_id[pick(wanted, self.titles(), listed_by="pitap status")]
