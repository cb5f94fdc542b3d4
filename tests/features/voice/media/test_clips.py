import io
import wave

import av
import numpy as np
import pytest

from pitap.features.voice.errors import VoiceError
from pitap.features.voice.media import clips


def encoded(container="wav", codec="pcm_s16le", rate=44100, layout="stereo", seconds=1):
    samples = np.sin(np.arange(int(rate * seconds), dtype=np.float32) * (2 * np.pi * 440 / rate)) / 3
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), format="flt", layout="mono")
    frame.sample_rate = rate
    with av.open(buffer := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    buffer.seek(0)
    return buffer


@pytest.mark.parametrize(
    "form",
    [
        ("wav", "pcm_s16le", 16000, "mono"),
        ("wav", "pcm_s24le", 96000, "5.1"),
        ("wav", "pcm_u8", 8000, "mono"),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("ipod", "aac"),
        ("webm", "libopus", 48000),
    ],
    ids=str,
)
def test_any_audio_becomes_16_khz_mono_with_a_plain_header(form):
    recorded = clips.convert(encoded(*form), "memo")
    with wave.open(io.BytesIO(recorded.wav)) as wav:
        assert wav.getparams()[:3] == (1, 2, 16000) and len(recorded.wav) == 44 + 2 * wav.getnframes()
        samples = np.frombuffer(wav.readframes(16000), np.int16)
    assert recorded.seconds == pytest.approx(1, abs=0.06)
    assert np.abs(np.fft.rfft(samples, 16000)).argmax() == 440


def test_five_minutes_are_the_limit():
    assert clips.convert(encoded(rate=8000, layout="mono", seconds=300), "memo").seconds == 300
    with pytest.raises(VoiceError, match="longer than five minutes"):
        clips.convert(encoded(rate=8000, layout="mono", seconds=302), "memo")


@pytest.mark.parametrize("content", [b"", b"Dear diary,\n" * 50, b"RIFF\0\0\0\0WAVEfmt "])
def test_what_is_not_audio_is_refused(content):
    with pytest.raises(VoiceError, match="memo is damaged or is not audio"):
        clips.convert(io.BytesIO(content), "memo")


def test_a_playlist_does_not_bring_in_other_files(tmp_path):
    (tmp_path / "private.wav").write_bytes(encoded().read())
    (tmp_path / "list").write_text("ffconcat version 1.0\nfile private.wav\n")
    with (tmp_path / "list").open("rb") as playlist, pytest.raises(VoiceError):
        clips.convert(playlist, "list")
