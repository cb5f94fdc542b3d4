"""What a face shows, and what voice needs from a face and from a coding agent."""

from collections.abc import Callable
from typing import Literal, Protocol

import msgspec

from pitap.voice.conversation import Request
from pitap.voice.delegation import AgentEvent
from pitap.voice.transcript import Utterance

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


class State(msgspec.Struct):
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
    state: State


class Said(msgspec.Struct, tag=True):
    """A finished turn of the call."""

    utterance: Utterance


class Dictated(msgspec.Struct, tag=True):
    text: str


class Told(msgspec.Struct, tag=True):
    text: str
    level: Literal["info", "warning", "error"] = "info"


class Ended(msgspec.Struct, tag=True):
    """Always the last news, and the devices are free by then."""

    reason: str | None = None
    failed: bool = False


type News = Show | Said | Dictated | Told | Ended
type Face = Callable[[News], None]


class Agent(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def label(self) -> str: ...

    def request(self, request: Request) -> None:
        """Start a run with it, or steer the one under way."""

    def watch(self, listener: Callable[[AgentEvent], None]) -> Callable[[], None]:
        """Begins with `Started` if a run is under way. Returns the function that stops watching."""
