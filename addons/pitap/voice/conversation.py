"""One call's protocol: events and a clock in, things to do out. No I/O."""

from dataclasses import dataclass

from pitap.core.text import one_line, plain
from pitap.voice import prompts, protocol
from pitap.voice.delegation import AgentEvent, Delegations, Update
from pitap.voice.transcript import Transcript, Utterance

# With no word from the assistant for this long, the end of its turn was lost.
HOLD_SECONDS = 15.0
MAX_ERROR_CHARACTERS = 300


@dataclass(frozen=True)
class Request:
    """Work for the coding agent: what the user asked for, and the whole text to give the agent."""

    delegation: str
    text: str
    prompt: str


@dataclass(frozen=True)
class Interrupted:
    """The user talked over the assistant."""


@dataclass(frozen=True)
class Trouble:
    text: str
    fatal: bool


type Effect = Utterance | Request | Interrupted | Trouble


class Conversation:
    def __init__(self, *, has_agent: bool) -> None:
        self.transcript = Transcript()
        self.delegations = Delegations()
        self._has_agent = has_agent
        self._seen: set[str] = set()
        self._waiting: Update | None = None
        self._last_spoke: float | None = None

    def receive(self, data: str, now: float) -> list[Effect]:
        match protocol.parse(data):
            case protocol.UserWords(item):
                self.transcript.add("user", item.text)
            case protocol.AssistantWords(item):
                self.transcript.add("assistant", item.text)
                if self._last_spoke is not None:
                    self._last_spoke = now
            case protocol.TurnCreated(turn) if turn.role == "assistant":
                self._last_spoke = now
            case protocol.TurnCreated() if self._last_spoke is not None:
                return [Interrupted()]
            case protocol.AudioCleared():
                return [Interrupted()]
            case protocol.TurnDone(turn):
                if turn.role == "assistant":
                    self._last_spoke = None
                return [*self.transcript.finish(turn.role, turn.transcript)]
            case protocol.DelegationCreated(item) if item.request and item.id not in self._seen:
                return self._delegate(item, now)
            case protocol.SessionClosed(reason):
                why = f" ({_quoted(reason)})" if isinstance(reason, str) and reason else ""
                return [Trouble(f"The voice service ended the call{why}. Start it again to go on.", True)]
            case protocol.Error() as error if error.rejects_login:
                text = "The voice service no longer accepts the login. Run `/login openai-codex` in pi."
                return [Trouble(text, True)]
            case protocol.Error() as error:
                text = f"The voice service rejected a message ({_quoted(error.text)}). The call goes on."
                return [Trouble(text, False)]
        return []

    def observe(self, event: AgentEvent, now: float) -> None:
        self._waiting = self.delegations.observe(event, now) or self._waiting

    def outgoing(self, now: float) -> list[str]:
        """The messages to send now. Any would cut the assistant's speech off for good, so they wait for it.

        Only the latest update waits: newer progress, or the result, makes the one before it stale.
        """
        self._waiting = self.delegations.overdue(now) or self._waiting
        speaking = self._last_spoke is not None and now - self._last_spoke < HOLD_SECONDS
        if self._waiting is None or speaking:
            return []
        update, self._waiting = self._waiting, None
        return protocol.append(update.delegation, update.channel, update.text)

    def _delegate(self, item: protocol.Delegation, now: float) -> list[Effect]:
        self._seen.add(item.id)
        if not self._has_agent:
            self._waiting = Update(item.id, "speakable", prompts.NO_AGENT)
            return []
        # Spoken after the new request, an older result would sound like its answer.
        self._waiting = None
        self.delegations.open(item.id, now)
        text = plain(item.request)
        return [Request(item.id, text, prompts.for_agent(text, self.transcript.recent()))]


def _quoted(text: str) -> str:
    return one_line(text[:MAX_ERROR_CHARACTERS])
