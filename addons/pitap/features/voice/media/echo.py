"""Takes the speaker's sound out of the microphone's, so that the assistant does not interrupt itself."""

import numpy as np
from pywebrtc_audio import AudioProcessor

from pitap.features.voice.media.pcm import BLOCK, RATE, Samples

# On exact zeros, which is what the speaker plays most of the time, the canceller's filters decay into
# denormal numbers and cost ten times the CPU. Noise in the lowest bit prevents that.
_DITHER: Samples = np.random.default_rng(0).integers(0, 2, BLOCK, np.int16)


class EchoCanceller:
    def __init__(self) -> None:
        self._processor = AudioProcessor(sample_rate=RATE, echo_cancellation=True)

    def process(self, heard: Samples, played: Samples) -> Samples:
        """`played` is what went to the speaker in the callback that delivered `heard`."""
        return self._processor.process(heard ^ _DITHER, played ^ _DITHER)
