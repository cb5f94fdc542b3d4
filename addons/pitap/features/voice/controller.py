"""Who has the microphone. pi and the CLI start, steer and stop voice through here."""

import asyncio
from collections.abc import Sequence

from pitap.app.activity import Activity
from pitap.app.hub import Hub
from pitap.app.signals import describe
from pitap.features.voice.call import Call
from pitap.features.voice.dictation import Dictation
from pitap.features.voice.errors import MediaBlocked, VoiceError
from pitap.features.voice.service import Speaker, VoiceService
from pitap.features.voice.state import Agent, Ended, Mode, Show, Told, VoiceEvent, VoiceListener, VoiceState
from pitap.settings.voice import VoiceSettings
from pitap.util.errors import PitapError


class VoiceSession:
    """One use of the microphone: a call, a spell of dictation, or a call that fell back to dictation."""

    def __init__(
        self,
        hub: Hub,
        settings: VoiceSettings,
        mode: Mode,
        listeners: Sequence[VoiceListener],
        agent: Agent | None,
        shell: Speaker | None = None,
    ) -> None:
        self.agent = agent
        self.state = VoiceState(mode, "connecting", settings.voice, settings.key)
        speaker = shell or Speaker()
        if agent:
            self.state.agent = agent.label
            speaker = Speaker(session_id=agent.id)
        self._hub = hub
        self._listeners = listeners
        self._service = VoiceService(hub, settings, speaker)
        self._activity: Call | Dictation
        if mode == "call":
            self._activity = Call(self._service, self.state, self._emit, agent)
        else:
            self._activity = self._switch_to_dictation()
        self._task: asyncio.Task[None] | None = None
        self._outcome: Ended | None = None

    @property
    def active(self) -> bool:
        return self._outcome is None

    def press(self) -> None:
        """The voice key: mute in a call; record, stop or retry in dictation."""
        if self.active:
            self._activity.press()

    def stop(self, reason: str | None = None) -> None:
        """End the session.

        Safe at any moment, and more than once. The first outcome is the one reported.
        """
        if self.active:
            self._outcome = Ended(reason)
            assert self._task
            self._task.cancel()

    async def finished(self) -> None:
        """Wait until the session has ended and the devices are free."""
        assert self._task
        await asyncio.wait([self._task])

    def begin(self, microphone: asyncio.Lock) -> None:
        """Start the session, which waits its turn for the microphone."""
        self._task = self._hub.spawn(self._run(microphone), "voice")
        disconnect = self._hub.hooks.settings_changed.connect(self._follow_key)

        # A callback, because a task that is cancelled before its first step runs none of its own code.
        def end(_: object) -> None:
            disconnect()
            self._outcome = self._outcome or Ended("Voice ended because pitap stopped.")
            self._emit(self._outcome)

        self._task.add_done_callback(end)

    async def _run(self, microphone: asyncio.Lock) -> None:
        try:
            async with microphone:
                await self._call_or_dictate()
        except PitapError as error:
            self._outcome = self._outcome or Ended(str(error), failed=True)
        except Exception as error:
            self._outcome = Ended(f"Voice failed unexpectedly: {describe(error)}", failed=True)
            raise

    async def _call_or_dictate(self) -> None:
        try:
            with self._hub.service(Activity).working():
                await self._activity.run()
        except MediaBlocked as blocked:
            self._emit(Told(f"{blocked} Dictation is on instead.", "warning"))
            self._activity = self._switch_to_dictation()
            await self._call_or_dictate()

    def _switch_to_dictation(self) -> Dictation:
        self.state.mode = "dictation"
        self.state.phase = "ready"
        self.state.muted = False
        return Dictation(self._service, self.state, self._emit)

    def _follow_key(self) -> None:
        self.state.key = self._hub.settings.get().voice.key
        self._emit(Show(self.state))

    def _emit(self, event: VoiceEvent) -> None:
        for listener in self._listeners:
            listener(event)


class VoiceController:
    """Gives the microphone to one voice session at a time. Get it with `hub.service(VoiceController)`."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._latest: VoiceSession | None = None
        # Held until a session's media process is gone, so that two never have the devices at once.
        self._microphone = asyncio.Lock()

    @property
    def current(self) -> VoiceSession | None:
        if self._latest and self._latest.active:
            return self._latest
        return None

    def start(
        self,
        settings: VoiceSettings,
        mode: Mode,
        listeners: Sequence[VoiceListener],
        agent: Agent | None,
        shell: Speaker | None = None,
    ) -> VoiceSession:
        """Start a session. It takes the microphone from the last one, unless that would lose a recording."""
        session = VoiceSession(self._hub, settings, mode, listeners, agent, shell)
        holder = self.current
        if holder:
            if holder.state.phase in ("recording", "transcribing", "unsent"):
                raise VoiceError(
                    f"A dictation in {holder.state.place} is not transcribed yet. "
                    "Finish it, or discard it with `/voice off` or `pitap voice off`."
                )
            holder.stop(f"Voice moved to {session.state.place}.")
        self._latest = session
        session.begin(self._microphone)
        return session

    async def stop(self) -> bool:
        """End voice, and wait until the devices are free. Returns whether it was on."""
        was_on = self.current is not None
        latest = self._latest
        if latest:
            latest.stop()
            await latest.finished()
        return was_on

    def toggle_mute(self) -> bool:
        """Mute or unmute the call. Returns whether it is muted now."""
        session = self.current
        if not session or session.state.mode != "call":
            raise VoiceError("There is no call to mute. Start one with `/live` or `pitap voice`.")
        session.press()
        return session.state.muted
