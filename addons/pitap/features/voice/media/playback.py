"""The queue between the network and the speaker."""

import threading
from collections import deque

import numpy as np

from pitap.features.voice.media.pcm import BLOCK, SILENCE, Samples, level

# Blocks kept in hand against uneven arrival.
CUSHION = 2
MAX_BLOCKS = 25
QUIET_LEVEL = 0.003


class Playback:
    """Pads with silence when speech is late, and wins the delay back in the next pause.

    `put` is called by the event loop and `take` by the audio thread.
    """

    def __init__(self) -> None:
        self._blocks: deque[Samples] = deque(maxlen=MAX_BLOCKS)
        self._partial: Samples = SILENCE[:0]
        self._lock = threading.Lock()

    def put(self, samples: Samples) -> None:
        samples = np.concatenate((self._partial, samples))
        whole = len(samples) - len(samples) % BLOCK
        self._partial = samples[whole:]
        for block in samples[:whole].reshape(-1, BLOCK):
            quiet = level(block) < QUIET_LEVEL
            with self._lock:
                # Only a pause is shortened or stretched, where nobody hears it.
                if quiet and len(self._blocks) > CUSHION:
                    continue
                if quiet and not self._blocks:
                    self._blocks.append(SILENCE)
                self._blocks.append(block)

    def take(self) -> Samples:
        with self._lock:
            return self._blocks.popleft() if self._blocks else SILENCE

    def clear(self) -> None:
        with self._lock:
            self._blocks.clear()
