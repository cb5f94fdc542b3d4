import numpy as np
import pytest

from pitap.features.voice.media.duplex import MAX_BLOCKS, Duplex
from pitap.features.voice.media.echo import EchoCanceller
from tests.standin import room

pytestmark = pytest.mark.anyio
LOUD = np.full(960, 8000, np.int16)


def opened(echo_cancellation=False):
    duplex = Duplex(echo_cancellation=echo_cancellation)
    duplex.let_through(True)
    return duplex


async def through(duplex, heard, played=None):
    sent = []
    for index, block in enumerate(heard):
        if played is not None:
            duplex.playback.clear()
            duplex.playback.put(played[index])
        duplex.exchange(block)
        sent.append(await duplex.next_block())
    return np.array(sent)


@pytest.mark.parametrize("delay_ms", [60, 200])
def test_echo_is_removed(delay_ms):
    played = room.speech(10, seed=3)
    heard = room.blocks(room.echo(played, delay_ms=delay_ms, decibels=-6))
    canceller = EchoCanceller()
    sent = [canceller.process(*pair) for pair in zip(heard, room.blocks(played), strict=True)]
    assert room.decibels_lost(heard, sent, from_second=5) >= 30


async def test_the_user_is_heard_over_the_assistant_and_the_assistant_is_not():
    played, user = room.speech(10, seed=3), room.speech(10, seed=4, pitch=210)
    user[: 7 * room.RATE] = 0
    heard = room.blocks(room.echo(played, delay_ms=60, decibels=-6) + user)
    sent = await through(opened(echo_cancellation=True), heard, room.blocks(played))
    assert room.decibels_lost(heard[:350], sent[:350], from_second=4) > 25
    assert abs(room.decibels_lost(room.blocks(user), sent, from_second=7)) < 6


async def test_nothing_is_sent_before_the_microphone_is_let_through():
    duplex = Duplex(echo_cancellation=False)
    for _ in range(3):
        duplex.exchange(LOUD)
    duplex.let_through(True)
    assert not any([(await duplex.next_block()).any() for _ in range(3)])
    assert (await through(duplex, [LOUD] * 2))[-1].any()


async def test_mute_drops_what_was_queued_even_if_it_is_lifted_at_once():
    duplex = opened()
    await through(duplex, [LOUD] * 2)
    duplex.exchange(LOUD)
    duplex.let_through(False)
    duplex.let_through(True)
    assert not (await duplex.next_block()).any()
    assert duplex.levels().microphone == 0


async def test_words_said_while_muted_do_not_leak_out_of_the_canceller():
    duplex = Duplex(echo_cancellation=True)
    secret = room.blocks(np.random.default_rng(0).uniform(-0.5, 0.5, 48000))
    assert not (await through(duplex, secret)).any()
    duplex.let_through(True)
    assert np.abs(await through(duplex, secret * 0)).max() < 100


async def test_playback_goes_on_while_muted():
    duplex = Duplex(echo_cancellation=False)
    duplex.playback.put(LOUD)
    assert duplex.exchange(LOUD).any()
    await duplex.next_block()
    assert duplex.levels().speaker == pytest.approx(8000 / 32768)


async def test_a_starved_track_goes_on_with_silence():
    duplex = opened()
    assert [(await duplex.next_block()).tolist() for _ in range(2)] == [[0] * 960] * 2


async def test_a_stalled_sender_keeps_only_the_latest_sound():
    duplex = opened()
    for number in range(1000):
        duplex.exchange(np.full(960, number, np.int16))
    await duplex.next_block()
    assert (await duplex.next_block())[0] == 1000 - MAX_BLOCKS + 1
