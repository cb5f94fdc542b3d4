"""Which of the coding agent's words answer which spoken request. No I/O."""

from dataclasses import dataclass

from pitap.features.voice import prompts
from pitap.features.voice.protocol import Channel, clip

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
    """Progress or a result for the voice model, about one request."""

    delegation: str
    channel: Channel
    text: str


class Delegations:
    """Matches the agent's messages to the spoken request that they answer.

    At most one request is open, and only what the agent says after taking it can answer it.
    """

    def __init__(self) -> None:
        self._agent_busy = False
        self._open_request: str | None = None
        self._taken = False
        self._answer: Answered | None = None
        self._waiting_since = 0.0
        self._given_up = False

    @property
    def working(self) -> bool:
        return self._open_request is not None and not self._given_up

    def open(self, delegation: str, now: float) -> None:
        """Begin to follow a new request, in place of the one before."""
        self._open_request = delegation
        self._waiting_since = now
        self._taken = False
        self._given_up = False
        self._answer = None

    def observe(self, event: AgentEvent, now: float) -> Update | None:
        """Take one event of the agent. Returns what to tell the voice model, if anything."""
        match event:
            case Started():
                self._agent_busy = True
            case Taken(delegation) if delegation == self._open_request:
                self._taken = True
                self._given_up = False
            case Answered(text, "toolUse") if self._open_request is not None and self._taken:
                self._answer = None
                if text.strip():
                    return Update(self._open_request, "commentary", _bounded(text, PROGRESS_BYTES))
            case Answered() if self._open_request is not None and self._taken:
                self._answer = event
            case Settled(aborted):
                self._agent_busy = False
                self._waiting_since = now
                if self._open_request is not None and self._taken:
                    result = Update(
                        self._open_request, "speakable", _bounded(self._outcome(aborted), RESULT_BYTES)
                    )
                    self._open_request = None
                    return result
        return None

    def overdue(self, now: float) -> Update | None:
        """Report a request that the agent has not taken in time. If it still does, its result follows."""
        if self._open_request is None or self._taken or self._agent_busy or self._given_up:
            return None
        if now - self._waiting_since < UNTAKEN_SECONDS:
            return None
        self._given_up = True
        return Update(self._open_request, "speakable", prompts.NOT_STARTED)

    def _outcome(self, aborted: bool) -> str:
        answer = self._answer or Answered("", "stop")
        if aborted or answer.stop_reason == "aborted":
            return prompts.ABORTED
        if answer.stop_reason == "error":
            return prompts.FAILED + (answer.error or "none was given.")
        if not answer.text.strip():
            return prompts.NO_ANSWER
        if answer.stop_reason == "length":
            return prompts.CUT_OFF + answer.text
        return answer.text


def _bounded(text: str, limit: int) -> str:
    """The text within `limit` bytes. If it is cut, it says where the rest is."""
    text = text.strip()
    clipped = clip(text, limit)
    if len(clipped) == len(text):
        return clipped
    room = limit - len(prompts.REST_IN_CHAT.encode())
    return clip(text, room) + prompts.REST_IN_CHAT
