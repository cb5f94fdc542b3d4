"""Which of the coding agent's words answer which spoken request. No I/O."""

from dataclasses import dataclass

from pitap.voice import prompts
from pitap.voice.protocol import Channel, clip

RESULT_BYTES = 4_000
PROGRESS_BYTES = 1_200
# An idle agent takes a request within milliseconds, unless Escape emptied its queue or it cannot run.
UNTAKEN_SECONDS = 10.0


@dataclass(frozen=True)
class Started:
    """The agent began a run, for whatever reason."""


@dataclass(frozen=True)
class Taken:
    """The agent put a spoken request before its model."""

    delegation: str


@dataclass(frozen=True)
class Answered:
    """One finished message of the agent's model."""

    text: str
    stop_reason: str
    error: str | None = None


@dataclass(frozen=True)
class Settled:
    """The agent has nothing left to do: no retry, no queued message."""

    aborted: bool = False


type AgentEvent = Started | Taken | Answered | Settled


@dataclass(frozen=True)
class Update:
    delegation: str
    channel: Channel
    text: str


class Delegations:
    """At most one request is open, and only what the agent says after taking it can answer it."""

    def __init__(self) -> None:
        self._busy = False
        self._open: str | None = None
        self._taken = False
        self._answer: Answered | None = None
        self._waiting_since = 0.0
        self._given_up = False

    @property
    def working(self) -> bool:
        return self._open is not None and not self._given_up

    def open(self, delegation: str, now: float) -> None:
        self._open, self._waiting_since = delegation, now
        self._taken, self._given_up, self._answer = False, False, None

    def observe(self, event: AgentEvent, now: float) -> Update | None:
        match event:
            case Started():
                self._busy = True
            case Taken(delegation) if delegation == self._open:
                self._taken, self._given_up = True, False
            case Answered(text, stop_reason) if self._open is not None and self._taken:
                self._answer = None if stop_reason == "toolUse" else event
                if stop_reason == "toolUse" and text.strip():
                    return Update(self._open, "commentary", _bounded(text, PROGRESS_BYTES))
            case Settled(aborted):
                self._busy, self._waiting_since = False, now
                if self._open is not None and self._taken:
                    answered, self._open = self._open, None
                    return Update(answered, "speakable", _bounded(self._outcome(aborted), RESULT_BYTES))
        return None

    def overdue(self, now: float) -> Update | None:
        """Owns up to a request that the agent never took. If it still does, its result follows."""
        if self._open is None or self._taken or self._busy or self._given_up:
            return None
        if now - self._waiting_since < UNTAKEN_SECONDS:
            return None
        self._given_up = True
        return Update(self._open, "speakable", prompts.NOT_STARTED)

    def _outcome(self, aborted: bool) -> str:
        answer = self._answer or Answered("", "stop")
        if aborted or answer.stop_reason == "aborted":
            return prompts.ABORTED
        if answer.stop_reason == "error":
            return prompts.FAILED + (answer.error or "none was given.")
        if not answer.text.strip():
            return prompts.NO_ANSWER
        return prompts.CUT_OFF + answer.text if answer.stop_reason == "length" else answer.text


def _bounded(text: str, limit: int) -> str:
    text = text.strip()
    if len(whole := clip(text, limit)) == len(text):
        return whole
    return clip(text, limit - len(prompts.REST_IN_CHAT.encode())) + prompts.REST_IN_CHAT
