"""One call's protocol: events and a clock in, things to do out. No I/O."""

from dataclasses import dataclass

from pitap.features.voice import prompts, protocol
from pitap.features.voice.delegation import AgentEvent, Delegations, Update
from pitap.features.voice.transcript import Transcript, Utterance
from pitap.util.text import one_line, plain

# With no word from the assistant for this long, the end of its turn was lost.
HOLD_SECONDS = 15.0
MAX_ERROR_CHARACTERS = 300


@dataclass(frozen=True)
class AgentRequest:
    """Work for the coding agent: what the user asked for, and the whole text to give the agent."""

    delegation: str
    text: str
    prompt: str


@dataclass(frozen=True)
class Interrupted:
    """The user talked over the assistant."""


@dataclass(frozen=True)
class ServiceError:
    """An error from the service. A fatal one ends the call."""

    text: str
    fatal: bool


type Effect = Utterance | AgentRequest | Interrupted | ServiceError


class Conversation:
    """Follows a call's events: keeps its transcript, hands requests to the agent and queues the results."""

    def __init__(self, *, has_agent: bool) -> None:
        self.transcript = Transcript()
        self.delegations = Delegations()
        self._has_agent = has_agent
        self._seen_delegations: set[str] = set()
        self._queued_update: Update | None = None
        self._assistant_spoke_at: float | None = None

    def receive(self, data: str, now: float) -> list[Effect]:
        """Take one message from the data channel, and return what to do about it."""
        match protocol.parse(data):
            case protocol.UserWords(item):
                self.transcript.add("user", item.text)
            case protocol.AssistantWords(item):
                self.transcript.add("assistant", item.text)
                if self._assistant_spoke_at is not None:
                    self._assistant_spoke_at = now
            case protocol.TurnCreated(turn) if turn.role == "assistant":
                self._assistant_spoke_at = now
            case protocol.TurnCreated() if self._assistant_spoke_at is not None:
                return [Interrupted()]
            case protocol.AudioCleared():
                return [Interrupted()]
            case protocol.TurnDone(turn):
                if turn.role == "assistant":
                    self._assistant_spoke_at = None
                return [*self.transcript.finish(turn.role, turn.transcript)]
            case protocol.DelegationCreated(item) if item.request and item.id not in self._seen_delegations:
                return self._delegate(item, now)
            case protocol.SessionClosed(reason):
                why = ""
                if isinstance(reason, str) and reason:
                    why = f" ({_quoted(reason)})"
                text = f"The voice service ended the call{why}. Start it again to go on."
                return [ServiceError(text, fatal=True)]
            case protocol.Error() as error if error.rejects_login:
                text = "The voice service no longer accepts the login. Run `/login openai-codex` in pi."
                return [ServiceError(text, fatal=True)]
            case protocol.Error() as error:
                text = f"The voice service rejected a message ({_quoted(error.text)}). The call goes on."
                return [ServiceError(text, fatal=False)]
        return []

    def observe(self, event: AgentEvent, now: float) -> None:
        """Take one event of the coding agent, and queue the update that it calls for."""
        self._queued_update = self.delegations.observe(event, now) or self._queued_update

    def outgoing(self, now: float) -> list[str]:
        """The messages to send now. Any would cut the assistant's speech off for good, so they wait for it.

        Only the latest update waits: newer progress, or the result, makes the one before it stale.
        """
        self._queued_update = self.delegations.overdue(now) or self._queued_update
        speaking = self._assistant_spoke_at is not None and now - self._assistant_spoke_at < HOLD_SECONDS
        if self._queued_update is None or speaking:
            return []
        update = self._queued_update
        self._queued_update = None
        return protocol.append(update.delegation, update.channel, update.text)

    def _delegate(self, item: protocol.Delegation, now: float) -> list[Effect]:
        self._seen_delegations.add(item.id)
        if not self._has_agent:
            self._queued_update = Update(item.id, "speakable", prompts.NO_AGENT)
            return []
        # Spoken after the new request, an older result would sound like its answer.
        self._queued_update = None
        self.delegations.open(item.id, now)
        text = plain(item.request)
        return [AgentRequest(item.id, text, prompts.for_agent(text, self.transcript.recent()))]


def _quoted(text: str) -> str:
    return one_line(text[:MAX_ERROR_CHARACTERS])
