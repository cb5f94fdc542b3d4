"""A pi session as voice sees it: the agent that does the work, and the strip that shows the state."""

from collections.abc import Callable

from rich.text import Text

from pitap.features.voice import view
from pitap.features.voice.controller import VoiceController, VoiceSession
from pitap.features.voice.conversation import AgentRequest
from pitap.features.voice.delegation import AgentEvent, Answered, Settled, Started, Taken
from pitap.features.voice.state import (
    Dictated,
    Ended,
    Mode,
    Said,
    Show,
    Told,
    VoiceEvent,
    VoiceListener,
    VoiceState,
)
from pitap.pi.facts import Event
from pitap.pi.session import PiSession
from pitap.settings.voice import VoiceSettings
from pitap.util.render import render
from pitap.util.session_names import short_id
from pitap.util.text import plain

MESSAGE_TYPE = "pitap-voice"


def start(
    pi: PiSession,
    settings: VoiceSettings,
    mode: Mode,
    *other_listeners: VoiceListener,
    panel_keys: bool = False,
) -> VoiceSession:
    """Start voice with this pi as its agent.

    The strip shows wherever voice was started: a session that can be spoken to must look it.
    With `panel_keys`, Space mutes and Escape or Ctrl+C hangs up, whenever pi can spare them.
    """
    strip = VoiceStrip(pi, panel_keys)
    session = pi.hub.service(VoiceController).start(settings, mode, [strip, *other_listeners], PiAgent(pi))
    strip.follow(session)
    return session


def label(pi: PiSession) -> str:
    """A pi session as the user knows it: its folder, and its name or the end of its id."""
    # Session ids begin with the time, so it is their ends that differ.
    return plain(f"{pi.folder.name} · {pi.facts.name or short_id(pi.id)}")


class PiAgent:
    """Hands spoken requests to a pi session, and reports what it does with them."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self.id = pi.id
        self.label = label(pi)

    def request(self, request: AgentRequest) -> None:
        # The user sees the request alone; the model also gets the recent transcript, already on screen.
        _note(self._pi, Text.assemble(("task › ", "magenta"), request.text))
        self._pi.send_message(MESSAGE_TYPE, request.prompt, {"delegation": request.delegation}, display=False)

    def watch(self, listener: Callable[[AgentEvent], None]) -> Callable[[], None]:
        def relay(event: Event) -> None:
            translated = _translate(event)
            if translated:
                listener(translated)

        if self._pi.busy:
            listener(Started())
        return self._pi.events.connect(relay)


def _translate(event: Event) -> AgentEvent | None:
    match event:
        case Event(type="agent_start"):
            return Started()
        case Event(type="agent_settled"):
            return Settled(event.aborted)
        case Event(type="message_end", role="assistant"):
            return Answered(event.text, event.stop_reason or "stop", event.error_message)
        case Event(type="message_end", details={"delegation": str(taken)}) if (
            event.custom_type == MESSAGE_TYPE
        ):
            return Taken(taken)
    return None


class VoiceStrip:
    """Shows a voice session in pi, and passes pi's keys on to it."""

    _session: VoiceSession

    def __init__(self, pi: PiSession, panel_keys: bool) -> None:
        self._pi = pi
        self._panel_keys = ["space", "escape", "ctrl+c"] if panel_keys else []
        self._release_panel_keys: Callable[[], None] = lambda: None
        # A session that takes over in the same pi draws before this one has cleared.
        self._widget = f"voice-{id(self)}"
        self._drawn: Text | None = None
        self._key: str | None = None
        self._release_key: Callable[[], None] = lambda: None
        self._disconnects: list[Callable[[], None]] = []

    def follow(self, session: VoiceSession) -> None:
        def on_event(event: Event) -> None:
            if event.type == "session_tree":
                session.stop("Voice ended because pi moved to another branch of the session.")
            elif event.type == "resize":
                self._draw(session.state)

        def on_panel_key(key: str) -> None:
            if key == "space":
                session.press()
            else:
                session.stop()

        self._session = session
        self._release_panel_keys = self._pi.capture(self._panel_keys, on_panel_key, spare=True)
        self._disconnects = [
            self._pi.events.connect(on_event),
            self._pi.ended.connect(lambda: session.stop("Voice ended with its pi session.")),
        ]

    def __call__(self, event: VoiceEvent) -> None:
        pi = self._pi
        match event:
            case Show(state):
                self._draw(state)
                self._update_keys(state)
            case Said(utterance):
                _note(pi, view.utterance(utterance))
            case Dictated(text):
                # The space keeps the next recording from running into this one.
                pi.paste(f"{text} ")
            case Told(text, level):
                pi.notify(text, level)
            case Ended(reason, failed):
                for undo in (self._release_key, self._release_panel_keys, *self._disconnects):
                    undo()
                pi.set_widget(self._widget, None)
                if reason:
                    pi.notify(reason, "error" if failed else "info")

    def _update_keys(self, state: VoiceState) -> None:
        if state.mode == "dictation" and self._panel_keys:
            # There a stray Space would record, and a stray Escape would discard the recording.
            self._panel_keys = []
            self._release_panel_keys()
        if state.key != self._key:
            self._release_key()
            self._key = state.key
            self._release_key = self._pi.capture([state.key], lambda _: self._session.press())

    def _draw(self, state: VoiceState) -> None:
        width = self._pi.terminal.columns
        rows = view.strip(state, width)
        # In a quiet room most frames are alike, and each one makes pi redraw.
        if rows != self._drawn:
            self._drawn = rows
            self._pi.set_widget(self._widget, render(rows, width=width, color=self._pi.color).split("\n"))


def _note(pi: PiSession, line: Text) -> None:
    # pi wraps it, also after a resize.
    pi.note(render(line, width=line.cell_len + 1, color=pi.color))
