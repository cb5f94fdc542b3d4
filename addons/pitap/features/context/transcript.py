"""One session: its items, each stored once, and its requests as lists of them."""

import os
from collections.abc import Iterator, Sequence

from pitap.features.context.records import Cursor, Item, RecordedRequest, Update
from pitap.util.errors import PitapError


class Transcript:
    """The daemon fills a transcript from traffic. A reader keeps a copy with `apply` and `cursor`."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.epoch = os.urandom(8).hex()
        self.items: list[Item] = []
        self.requests: list[RecordedRequest] = []
        # Item ids. A request's context is the start of a branch, shared with the requests that extend it.
        self._branches: list[list[int]] = []
        self._branch_of: list[int] = []
        # How many requests at the start have ended, and so will not change.
        self._settled = 0
        # How many ids all branches hold.
        self.references = 0

    @property
    def cursor(self) -> Cursor:
        """Where the next update has to start."""
        while self._settled < len(self.requests) and self.requests[self._settled].ended:
            self._settled += 1
        return Cursor(self.epoch, len(self.items), self._settled)

    def since(self, cursor: Cursor) -> Update:
        """What a reader at this cursor lacks."""
        if cursor.epoch != self.epoch:
            cursor = Cursor()
        return Update(self.session, self.cursor, self.items[cursor.items :], self.requests[cursor.requests :])

    def apply(self, update: Update) -> None:
        """Take what `since` gave for this transcript's cursor."""
        if update.cursor.epoch != self.epoch:
            vars(self).update(vars(Transcript(update.session)))
            self.epoch = update.cursor.epoch
        self.items += [item for item in update.items if item.id >= len(self.items)]
        for request in update.requests:
            if request.index < len(self.requests):
                self.requests[request.index] = request
            else:
                self.add(request)

    def add(self, request: RecordedRequest) -> None:
        """Append the next request."""
        self._branch_of.append(self._place(request))
        self.requests.append(request)

    def _place(self, request: RecordedRequest) -> int:
        """Extend the branch that a request continues, or start one. Returns its number."""
        start: list[int] = []
        if request.base is not None:
            branch = self._branches[self._branch_of[request.base]]
            overlap = branch[request.kept : request.length]
            if overlap == request.added[: len(overlap)]:
                branch += request.added[len(overlap) :]
                self.references += len(request.added) - len(overlap)
                return self._branch_of[request.base]
            start = branch[: request.kept]
        self._branches.append(start + request.added)
        self.references += len(self._branches[-1])
        return len(self._branches) - 1

    def branch_of(self, request: RecordedRequest) -> tuple[int, Sequence[int]]:
        """The number and the item ids of the branch that starts with a request's context."""
        number = self._branch_of[request.index]
        return number, self._branches[number]

    def ids_of(self, request: RecordedRequest) -> list[int]:
        """The ids of a request's whole context, also where it only named an earlier response."""
        return self._branches[self._branch_of[request.index]][: request.length]

    def items_of(self, request: RecordedRequest) -> list[Item]:
        """A request's whole context."""
        return [self.items[item_id] for item_id in self.ids_of(request)]

    def answer_of(self, request: RecordedRequest) -> list[Item]:
        """The items of an ended request's answer."""
        return [self.items[item_id] for item_id in request.answer]

    def find(self, turn_id: int | None) -> RecordedRequest:
        """The request of a turn, or by default the conversation's latest that reported its tokens."""
        if turn_id is None:
            measured = (one for one in self._conversation() if one.ended and one.turn.input_tokens)
            return next(measured, None) or self.latest()
        for request in reversed(self.requests):
            if request.turn.id == turn_id:
                return request
        raise NotKept(f"Turn {turn_id}")

    def latest(self) -> RecordedRequest:
        """The conversation's latest request, whatever became of it."""
        if not self.requests:
            raise NotKept("This session")
        return next(self._conversation(), self.requests[-1])

    def before(self, request: RecordedRequest) -> RecordedRequest | None:
        """The request to compare this one with."""
        if request.previous is not None:
            return self.requests[request.previous]
        return self.requests[request.index - 1] if request.index else None

    def _conversation(self) -> Iterator[RecordedRequest]:
        """The requests other than prewarms and summaries, the latest first."""
        return (one for one in reversed(self.requests) if one.turn.kind == "turn" and not one.aside)


class NotKept(PitapError):
    """The texts of a turn or a session are neither in memory nor recorded."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} is not kept: texts stay in the daemon's memory until it stops or needs the room. "
            "The session's next turn brings its context back. "
            "`pitap config set history.record true` keeps sessions on disk."
        )


def shared_start[T](first: Sequence[T], second: Sequence[T]) -> int:
    """How many elements two lists have in common at their start."""
    shorter = min(len(first), len(second))
    if first[:shorter] == second[:shorter]:
        return shorter
    return next(index for index in range(shorter) if first[index] != second[index])
