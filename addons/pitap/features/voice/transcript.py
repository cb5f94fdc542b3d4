"""What has been said in a call. No I/O."""

from collections import deque

import msgspec

from pitap.features.voice.protocol import Role
from pitap.util.text import one_line

KEPT_TURNS = 12
MAX_CHARACTERS = 12_000


class Utterance(msgspec.Struct, frozen=True):
    """What one side said in one turn."""

    role: Role
    text: str


class Transcript:
    """The latest turns of a call. The two sides can talk at once, so each has its own unfinished one."""

    def __init__(self) -> None:
        self._finished: deque[Utterance] = deque(maxlen=KEPT_TURNS)
        self._unfinished: dict[Role, str] = {}

    def add(self, role: Role, words: str) -> None:
        self._unfinished[role] = (self._unfinished.get(role, "") + words)[-MAX_CHARACTERS:]

    def finish(self, role: Role, whole: str | None = None) -> list[Utterance]:
        """Close a turn. Returns it, unless nothing was said."""
        heard = self._unfinished.pop(role, "")
        text = one_line(whole or "") or one_line(heard)
        if not text:
            return []
        self._finished.append(Utterance(role, text))
        return [self._finished[-1]]

    def finish_all(self) -> list[Utterance]:
        return [said for role in list(self._unfinished) for said in self.finish(role)]

    def unfinished(self) -> list[Utterance]:
        """The turns that are still being spoken."""
        turns = [Utterance(role, one_line(words)) for role, words in self._unfinished.items()]
        return [turn for turn in turns if turn.text]

    def recent(self) -> list[Utterance]:
        """The latest turns, oldest first, the unfinished ones included."""
        turns: deque[Utterance] = deque()
        room = MAX_CHARACTERS
        for said in reversed([*self._finished, *self.unfinished()][-KEPT_TURNS:]):
            if room <= 0:
                break
            turns.appendleft(Utterance(said.role, said.text[-room:]))
            room -= len(said.text)
        return list(turns)
