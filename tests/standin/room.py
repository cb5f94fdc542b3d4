"""Synthetic speech, and what a room makes of it on the way from the speaker to the microphone."""

import numpy as np

RATE = 48000
BLOCK = 960


def speech(seconds, seed, pitch=120):
    """Voiced syllables with moving pitch and formants, hisses and pauses. Floats, peaking at 0.5."""
    random = np.random.default_rng(seed)
    pieces, length = [], 0
    while length < seconds * RATE:
        size = int(random.uniform(0.12, 0.3) * RATE)
        glide = pitch * random.uniform(0.8, 1.3) * np.linspace(1, random.uniform(0.85, 1.15), size)
        pulses = np.diff(np.floor(np.cumsum(glide) / RATE), prepend=0)
        source = pulses if random.random() < 0.8 else random.normal(size=size)
        hertz = np.fft.rfftfreq(size, 1 / RATE)
        formants = random.uniform((300, 900, 2300), (800, 2200, 3400))
        shape = sum(1 / (1 + ((hertz - formant) / 120) ** 2) for formant in formants)
        syllable = np.fft.irfft(np.fft.rfft(source) * shape, size) * np.hanning(size)
        pause = np.zeros(int(random.choice((0.01, 0.03, 0.25), p=(0.5, 0.35, 0.15)) * RATE))
        pieces += [syllable / np.abs(syllable).max() * random.uniform(0.25, 0.5), pause]
        length += size + len(pause)
    return np.concatenate(pieces)[: seconds * RATE]


def echo(played, *, delay_ms, decibels, seed=1):
    """The direct sound and 100 ms of reverberation, at that level, over noise at -70 dBFS."""
    random = np.random.default_rng(seed)
    tail = random.normal(size=RATE // 10) * np.exp(-np.arange(RATE // 10) / (0.015 * RATE)) * 0.02
    response = np.concatenate((np.zeros(delay_ms * RATE // 1000), [1], tail))
    size = 1 << (len(played) + len(response)).bit_length()
    heard = np.fft.irfft(np.fft.rfft(played, size) * np.fft.rfft(response, size))[: len(played)]
    heard *= 10 ** (decibels / 20) * played.std() / heard.std()
    return heard + random.normal(size=len(played)) * 10 ** (-70 / 20)


def blocks(signal):
    return (np.clip(signal, -1, 1) * 32767).astype(np.int16).reshape(-1, BLOCK)


def decibels_lost(before, after, *, from_second):
    powers = [
        np.mean(np.square(np.ravel(each)[from_second * RATE :], dtype=float)) for each in (before, after)
    ]
    return 10 * np.log10(powers[0] / powers[1])
