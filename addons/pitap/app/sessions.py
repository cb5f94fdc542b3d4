"""The sessions seen since the daemon started."""

import time
from collections.abc import Iterator

from pitap.app.session import Session
from pitap.util.errors import UsageError

MAX_SESSIONS = 1000


class Sessions:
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

    def find(self, part: str) -> Session:
        """The one session whose id starts or ends this way."""
        found = [session for session in self if session.id.startswith(part) or session.id.endswith(part)]
        if len(found) != 1:
            count = "More than one session" if found else "No session"
            raise UsageError(f"{count} matches {part!r}. `pitap status` lists the sessions.")
        return found[0]
