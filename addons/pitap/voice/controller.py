"""Who has the microphone. Every face starts, steers and stops voice through here."""

import asyncio
from collections.abc import Sequence

from pitap.app.hub import Hub
from pitap.app.signals import describe
from pitap.core.errors import PitapError
from pitap.core.settings.voice import VoiceSettings
from pitap.voice.call import Call
from pitap.voice.dictation import Dictation
from pitap.voice.errors import MediaBlocked, VoiceError
from pitap.voice.service import Service
from pitap.voice.state import Agent, Ended, Face, Mode, News, Show, State, Told


class Sitting:
    """One use of the microphone: a call, a spell of dictation, or a call that fell back to dictation."""

    def __init__(
        self, hub: Hub, settings: VoiceSettings, mode: Mode, faces: Sequence[Face], agent: Agent | None
    ) -> None:
        self.agent = agent
        self.state = State(mode, "connecting", settings.voice, settings.key, agent.label if agent else None)
        self._hub = hub
        self._faces = faces
        self._service = Service(hub, settings, agent.id if agent else None)
        self._activity = (
            Call(self._service, self.state, self._send, agent) if mode == "call" else self._dictation()
        )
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
        """Safe at any moment, and more than once. The first outcome is the one reported."""
        if self.active:
            self._outcome = Ended(reason)
            assert self._task
            self._task.cancel()

    async def finished(self) -> None:
        assert self._task
        await asyncio.wait([self._task])

    def begin(self, microphone: asyncio.Lock) -> None:
        self._task = self._hub.spawn(self._run(microphone), "voice")
        disconnect = self._hub.signals.settings_changed.connect(self._follow_key)

        # A callback, because a task that is cancelled before its first step runs none of its own code.
        def end(_: object) -> None:
            disconnect()
            self._outcome = self._outcome or Ended("Voice ended because pitap stopped.")
            self._send(self._outcome)

        self._task.add_done_callback(end)

    async def _run(self, microphone: asyncio.Lock) -> None:
        try:
            async with microphone:
                try:
                    await self._activity.run()
                except MediaBlocked as blocked:
                    self._send(Told(f"{blocked} Dictation is on instead.", "warning"))
                    self._activity = self._dictation()
                    await self._activity.run()
        except PitapError as error:
            self._outcome = self._outcome or Ended(str(error), failed=True)
        except Exception as error:
            self._outcome = Ended(f"Voice failed unexpectedly: {describe(error)}", failed=True)
            raise

    def _dictation(self) -> Dictation:
        self.state.mode, self.state.phase, self.state.muted = "dictation", "ready", False
        return Dictation(self._service, self.state, self._send)

    def _follow_key(self) -> None:
        self.state.key = self._hub.settings.get().voice.key
        self._send(Show(self.state))

    def _send(self, news: News) -> None:
        for face in self._faces:
            face(news)


class Voice:
    """`hub.service(Voice)`."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._latest: Sitting | None = None
        # Held until a sitting's media process is gone, so that two never have the devices at once.
        self._microphone = asyncio.Lock()

    @property
    def current(self) -> Sitting | None:
        return self._latest if self._latest and self._latest.active else None

    def start(
        self, settings: VoiceSettings, mode: Mode, faces: Sequence[Face], agent: Agent | None
    ) -> Sitting:
        """Takes the microphone from whoever has it, unless that would throw a recording away."""
        sitting = Sitting(self._hub, settings, mode, faces, agent)
        if holder := self.current:
            if holder.state.phase in ("recording", "transcribing", "unsent"):
                raise VoiceError(
                    f"A dictation in {holder.state.place} is not transcribed yet. "
                    "Finish it, or discard it with `/voice off` or `pitap voice off`."
                )
            holder.stop(f"Voice moved to {sitting.state.place}.")
        self._latest = sitting
        sitting.begin(self._microphone)
        return sitting

    async def stop(self) -> bool:
        """Whether voice was on. Returns once the devices are free."""
        was_on = self.current is not None
        if latest := self._latest:
            latest.stop()
            await latest.finished()
        return was_on

    def toggle_mute(self) -> bool:
        """Whether the call is muted now."""
        sitting = self.current
        if not sitting or sitting.state.mode != "call":
            raise VoiceError("There is no call to mute. Start one with `/live` or `pitap voice`.")
        sitting.press()
        return sitting.state.muted
