import numpy as np

from pitap.features.voice.media.playback import CUSHION, MAX_BLOCKS, Playback

QUIET = np.zeros(960, np.int16)


def loud(mark):
    return np.full(960, 1000 + mark, np.int16)


def blocks_until_sound(playback):
    return next(count for count in range(1000) if playback.take().any())


def test_frames_of_any_length_play_unchanged_and_then_silence():
    playback, sound = Playback(), np.arange(1000, 1000 + 4800, dtype=np.int16)
    for piece in np.split(sound, [480, 600, 3480]):
        playback.put(piece)
    assert np.array_equal(np.concatenate([playback.take() for _ in range(6)]), np.concatenate((sound, QUIET)))


def test_a_backlog_is_shed_from_pauses_and_never_from_speech():
    playback = Playback()
    for block in [*[QUIET] * 20, *map(loud, range(10))]:
        playback.put(block)
    assert blocks_until_sound(playback) <= CUSHION + 1
    assert [playback.take()[0] for _ in range(9)] == list(range(1001, 1010))


def test_a_pause_builds_a_cushion_for_the_speech_after_it():
    playback = Playback()
    for _ in range(5):
        playback.put(QUIET)
        playback.take()
    playback.put(loud(0))
    assert blocks_until_sound(playback) == 1


def test_the_queue_is_bounded_and_can_be_emptied():
    playback = Playback()
    for mark in range(500):
        playback.put(loud(mark))
    assert playback.take()[0] == 1500 - MAX_BLOCKS
    playback.clear()
    assert not playback.take().any()
