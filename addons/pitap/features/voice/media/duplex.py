"""The sound of one call between the devices and the network: echo cancellation, mute and the meters."""

import asyncio
from collections import deque

from pitap.features.voice.media.echo import EchoCanceller
from pitap.features.voice.media.pcm import BLOCK_SECONDS, SILENCE, Samples, level
from pitap.features.voice.media.playback import Playback
from pitap.features.voice.messages import Levels

MAX_BLOCKS = 25
# Sound servers deliver in bursts, so a microphone counts as starved only after several blocks.
STARVED_AFTER_SECONDS = 0.2


class Duplex:
    """Passes blocks of sound between the audio thread and the event loop.

    `exchange` is called by the audio thread, and everything else by the event loop.
    """

    def __init__(self, *, echo_cancellation: bool) -> None:
        self.playback = Playback()
        self._loop = asyncio.get_running_loop()
        self._canceller = EchoCanceller() if echo_cancellation else None
        self._captured: deque[tuple[Samples, Samples, object]] = deque(maxlen=MAX_BLOCKS)
        self._arrived = asyncio.Event()
        # Stands for one unbroken time with the microphone open, and is None while it is shut.
        self._opening: object = None
        self._previous_opening: object = None
        self._starved = False
        self._microphone_level = self._speaker_level = 0.0

    def let_through(self, audible: bool) -> None:
        """Open or shut the microphone. Nothing captured before the change is sent after it."""
        if audible != (self._opening is not None):
            self._opening = object() if audible else None
            self._microphone_level = 0.0

    def exchange(self, heard: Samples) -> Samples:
        """Take a block from the microphone, and return the next one for the speaker."""
        played = self.playback.take()
        self._captured.append((heard, played, self._opening))
        self._loop.call_soon_threadsafe(self._arrived.set)
        return played

    async def next_block(self) -> Samples:
        """The next 20 ms to send. The service needs an unbroken track, so this is silence if need be."""
        timeout = BLOCK_SECONDS if self._starved else STARVED_AFTER_SECONDS
        try:
            async with asyncio.timeout(timeout):
                while not self._captured:
                    self._arrived.clear()
                    await self._arrived.wait()
        except TimeoutError:
            self._starved = True
            return SILENCE
        self._starved = False
        heard, played, opening = self._captured.popleft()
        self._speaker_level = max(self._speaker_level, level(played))
        # The canceller keeps listening while muted, or it would have to learn the room again. It lags by
        # part of a block, so the first block after an opening still holds sound from before.
        if self._canceller:
            heard = self._canceller.process(heard, played)
        audible = opening is not None and opening is self._opening and opening is self._previous_opening
        self._previous_opening = opening
        if not audible:
            return SILENCE
        self._microphone_level = max(self._microphone_level, level(heard))
        return heard

    def levels(self) -> Levels:
        """The loudest levels since the last call."""
        levels = Levels(self._microphone_level, self._speaker_level)
        self._microphone_level = self._speaker_level = 0.0
        return levels
