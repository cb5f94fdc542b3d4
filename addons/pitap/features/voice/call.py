"""One live call, from dialling to hanging up."""

import asyncio
import contextlib
import time

from pitap.features.voice import messages, prompts, protocol
from pitap.features.voice.conversation import AgentRequest, Conversation, Interrupted, ServiceError
from pitap.features.voice.delegation import AgentEvent
from pitap.features.voice.errors import MediaBlocked, VoiceError
from pitap.features.voice.process import MediaProcess, media_process
from pitap.features.voice.service import VoiceService
from pitap.features.voice.state import Agent, Phase, Said, Show, Told, VoiceListener, VoiceState
from pitap.features.voice.transcript import Utterance

OFFER_TIMEOUT_SECONDS = 20
GOODBYE_TIMEOUT_SECONDS = 1
# A connected media process reports its levels many times a second.
REPORT_TIMEOUT_SECONDS = 15
SPEAKING_LEVEL = 0.015
# The phase stays `speaking` through the gaps between words.
SPEAKING_REPORTS = 5


class Call:
    """A live call: it connects the media process to the service, and relays between them and the agent."""

    def __init__(
        self, service: VoiceService, state: VoiceState, listener: VoiceListener, agent: Agent | None
    ) -> None:
        self._service = service
        self._state = state
        self._emit = listener
        self._agent = agent
        self._conversation = Conversation(has_agent=agent is not None)
        self._media: MediaProcess | None = None
        self._connected_at: float | None = None

    def press(self) -> None:
        """Mute or unmute the microphone."""
        self._state.muted = not self._state.muted
        if self._media:
            self._media.send(messages.Mute(self._state.muted))
        self._show()

    async def run(self) -> None:
        """Hold the call. It ends only by an error or by being cancelled, which is how to hang up."""
        self._show()
        async with media_process() as media:
            self._media = media
            media.send(messages.Mute(self._state.muted))
            stop_watching = None
            if self._agent:
                stop_watching = self._agent.watch(self._observe)
            try:
                offer = await self._make_offer(media)
                instructions = prompts.instructions(has_agent=self._agent is not None)
                async with self._service.call(offer, instructions) as answer:
                    await self._connect(media, answer)
                    await self._talk(media)
            except asyncio.CancelledError:
                await self._say_goodbye(media)
                raise
            finally:
                if stop_watching:
                    stop_watching()
                for utterance in self._conversation.transcript.finish_all():
                    self._emit(Said(utterance))

    async def _make_offer(self, media: MediaProcess) -> str:
        settings = self._service.settings
        await self._service.prepare()
        media.send(
            messages.Dial(
                settings.input_device,
                settings.output_device,
                settings.echo_cancellation,
                settings.local_address,
            )
        )
        offer = await media.receive(OFFER_TIMEOUT_SECONDS)
        assert isinstance(offer, messages.Offer)
        return offer.sdp

    async def _connect(self, media: MediaProcess, answer: str) -> None:
        media.send(messages.Answer(answer))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._service.settings.media_timeout_seconds):
                report = await media.receive()
                while isinstance(report, messages.Text):
                    self._receive(media, report.data)
                    report = await media.receive()
                if isinstance(report, messages.Connected):
                    self._connected_at = time.monotonic()
                    return
        raise MediaBlocked(
            "The call was accepted, but its audio did not connect. A firewall or VPN may block UDP "
            "port 3478, or the service has a fault."
        )

    async def _talk(self, media: MediaProcess) -> None:
        self._show()
        while True:
            match await media.receive(REPORT_TIMEOUT_SECONDS):
                case messages.Text(data):
                    self._receive(media, data)
                case messages.Levels(microphone, speaker):
                    self._state.add_levels(microphone, speaker)
                    self._show()
                case messages.Disconnected():
                    raise VoiceError("The call was lost. Check the network, then start it again.")
            self._send_updates()

    def _receive(self, media: MediaProcess, data: str) -> None:
        for effect in self._conversation.receive(data, time.monotonic()):
            match effect:
                case Utterance():
                    self._emit(Said(effect))
                case AgentRequest() if self._agent:
                    self._agent.request(effect)
                case Interrupted():
                    media.send(messages.ClearPlayback())
                case ServiceError(text, fatal):
                    if fatal:
                        raise VoiceError(text)
                    self._emit(Told(text, "warning"))

    def _observe(self, event: AgentEvent) -> None:
        self._conversation.observe(event, time.monotonic())
        self._send_updates()

    def _send_updates(self) -> None:
        assert self._media
        for data in self._conversation.outgoing(time.monotonic()):
            self._media.send(messages.Text(data))

    async def _say_goodbye(self, media: MediaProcess) -> None:
        media.send(messages.Mute(True))
        if self._connected_at is None:
            return
        media.send(messages.Text(protocol.CLOSE))
        with contextlib.suppress(TimeoutError, VoiceError):
            async with asyncio.timeout(GOODBYE_TIMEOUT_SECONDS):
                while True:
                    match await media.receive():
                        case messages.Text(data) if isinstance(protocol.parse(data), protocol.SessionClosed):
                            return
                        case messages.Disconnected():
                            return

    def _show(self) -> None:
        state = self._state
        state.phase = self._phase()
        state.captions = self._conversation.transcript.unfinished()
        if self._connected_at is not None:
            state.seconds = int(time.monotonic() - self._connected_at)
        self._emit(Show(state))

    def _phase(self) -> Phase:
        if self._connected_at is None:
            return "connecting"
        if self._state.muted:
            return "muted"
        if max(self._state.speaker[-SPEAKING_REPORTS:], default=0) > SPEAKING_LEVEL:
            return "speaking"
        if self._conversation.delegations.working:
            return "working"
        return "listening"
