"""A voice session's state, the events that it sends its listeners, and what it needs from a coding agent."""

from collections.abc import Callable
from typing import Literal, Protocol

import msgspec

from pitap.features.voice.conversation import AgentRequest
from pitap.features.voice.delegation import AgentEvent
from pitap.features.voice.transcript import Utterance

type Mode = Literal["call", "dictation"]
type Phase = Literal[
    "connecting",
    "listening",
    "speaking",
    "working",
    "muted",
    "ready",
    "opening",
    "recording",
    "transcribing",
    "unsent",
]

METER_HISTORY = 60


class VoiceState(msgspec.Struct):
    """All that pi's strip and the terminal panel draw."""

    mode: Mode
    phase: Phase
    voice: str
    key: str
    # The attached pi session, as the user knows it.
    agent: str | None = None
    muted: bool = False
    seconds: int = 0
    # Levels from 0 to 1, oldest first.
    microphone: list[float] = []
    speaker: list[float] = []
    # The turns that are still being spoken.
    captions: list[Utterance] = []

    @property
    def place(self) -> str:
        return self.agent or "a terminal"

    def add_levels(self, microphone: float, speaker: float) -> None:
        self.microphone = [*self.microphone, round(microphone, 4)][-METER_HISTORY:]
        self.speaker = [*self.speaker, round(speaker, 4)][-METER_HISTORY:]


class Show(msgspec.Struct, tag=True):
    """The state has changed, and is to be drawn again."""

    state: VoiceState


class Said(msgspec.Struct, tag=True):
    """A finished turn of the call."""

    utterance: Utterance


class Dictated(msgspec.Struct, tag=True):
    """The text of one recording."""

    text: str


class Told(msgspec.Struct, tag=True):
    """A message for the user."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


class Ended(msgspec.Struct, tag=True):
    """The session is over. This is always the last event, and the devices are free by then."""

    reason: str | None = None
    failed: bool = False


type VoiceEvent = Show | Said | Dictated | Told | Ended
type VoiceListener = Callable[[VoiceEvent], None]


class Agent(Protocol):
    """The coding agent that does the work asked for in a call."""

    @property
    def id(self) -> str: ...

    @property
    def label(self) -> str: ...

    def request(self, request: AgentRequest) -> None:
        """Start a run with it, or steer the one under way."""

    def watch(self, listener: Callable[[AgentEvent], None]) -> Callable[[], None]:
        """Call `listener` with the agent's events, beginning with `Started` if a run is under way.

        Returns the function that stops watching.
        """
