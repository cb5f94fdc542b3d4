"""The one sample format inside the media process: mono, 16 bits, 48 kHz, in blocks of 20 ms."""

import math
from fractions import Fraction

import av
import numpy as np
import numpy.typing as npt

type Samples = npt.NDArray[np.int16]

RATE = 48_000
BLOCK = 960
BLOCK_SECONDS = BLOCK / RATE
TIME_BASE = Fraction(1, RATE)

SILENCE: Samples = np.zeros(BLOCK, np.int16)
SILENCE.flags.writeable = False


def level(samples: Samples) -> float:
    """RMS, from 0 to 1."""
    values = samples.astype(np.float32)
    return math.sqrt(values.dot(values) / len(values)) / 32768


def to_frame(samples: Samples, position: int) -> av.AudioFrame:
    frame = av.AudioFrame("s16", "mono", len(samples))
    frame.planes[0].update(samples.tobytes())
    frame.sample_rate = RATE
    frame.time_base = TIME_BASE
    frame.pts = position
    return frame
