"""Audio in the form the dictation endpoint takes: WAV, mono, 16 bits, 16 kHz."""

import io
import wave
from typing import BinaryIO

import av

from pitap.features.voice.errors import VoiceError
from pitap.features.voice.messages import MAX_RECORDING_SECONDS, Recorded

RATE = 16_000
MAX_BYTES = MAX_RECORDING_SECONDS * RATE * 2
# Lossy encoders pad the end, so a file of exactly five minutes decodes to slightly more.
PADDING_BYTES = RATE


class Clip:
    """Collects audio frames of any format as one recording."""

    def __init__(self) -> None:
        self._resampler = av.AudioResampler(format="s16", layout="mono", rate=RATE)
        self._pcm = bytearray()

    def __len__(self) -> int:
        return len(self._pcm)

    def add(self, frame: av.AudioFrame | None) -> None:
        for converted in self._resampler.resample(frame):
            self._pcm += memoryview(converted.planes[0])[: converted.samples * 2]

    def finish(self) -> Recorded:
        self.add(None)
        del self._pcm[MAX_BYTES:]
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as wav:
            wav.setnchannels(1)
            wav.setsampwidth(2)
            wav.setframerate(RATE)
            wav.writeframes(self._pcm)
        return Recorded(buffer.getvalue(), len(self._pcm) / 2 / RATE)


def convert(file: BinaryIO, name: str) -> Recorded:
    """Make a recording of any audio that FFmpeg reads, or of the sound of a video."""
    clip = Clip()
    try:
        # A playlist names further files and URLs, and FFmpeg would fetch them.
        with av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise VoiceError(f"{name} has no sound. Give an audio file such as WAV, MP3, M4A or FLAC.")
            for frame in container.decode(audio=0):
                clip.add(frame)
                if len(clip) > MAX_BYTES + PADDING_BYTES:
                    raise VoiceError(f"{name} is longer than five minutes. Split it into shorter parts.")
    except av.FFmpegError, ValueError, OSError:
        raise VoiceError(
            f"{name} is damaged or is not audio. Give an audio file such as WAV, MP3, M4A or FLAC."
        ) from None
    return clip.finish()
