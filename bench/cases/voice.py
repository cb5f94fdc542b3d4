"""A call's delay, its recovery from a lost packet, echo cancellation, CPU and dictation."""

import asyncio
import contextlib
import itertools
import statistics
import time
import wave
from unittest import mock

import numpy as np
from aiortc.mediastreams import MediaStreamError

from bench.harness import Figure, cpu_seconds, megabytes
from pitap.features.voice.media import reorder
from pitap.features.voice.media.duplex import Duplex
from pitap.features.voice.media.echo import EchoCanceller
from pitap.features.voice.media.peer import Peer
from tests.standin import room
from tests.standin.far_end import BLOCK, RATE, FarEnd, tone
from tests.standin.soundcard import sound_card
from tests.support import eventually, wait_until
from tests.support.voice import answered, equip, media_processes
from tests.support.world import PITAP

BURST_BLOCKS = 20


class Line:
    """pitap's audio path and peer, with a clock in place of the sound card."""

    def __init__(self):
        self.duplex = Duplex(echo_cancellation=True)
        self.arrivals = []
        self.peer = Peer(self.duplex.next_block, self._play, lambda report: None, "127.0.0.1")
        self.far = FarEnd()

    def _play(self, samples):
        self.arrivals.append(time.monotonic())
        self.duplex.playback.put(samples)

    async def connect(self, *, far_end_buffers=True):
        answer = await self.far.answer(await self.peer.offer())
        if not far_end_buffers:
            reorder.install(self.far.connection.getReceivers()[0], reorder.ReorderBuffer())
        await self.peer.accept(answer)
        await eventually(lambda: self.far.connected)
        self.duplex.let_through(True)

    async def play_from_aiortc(self):
        """For a peer that has kept aiortc's own buffer and decoder."""
        track = self.peer._connection.getReceivers()[0].track
        with contextlib.suppress(MediaStreamError):
            while True:
                self._play((await track.recv()).to_ndarray()[0, ::2])

    async def run(self, signal):
        """Capture a signal in real time. Returns when its first sample was captured, and what was played."""
        start, played = time.monotonic(), []
        for number, block in enumerate(signal.reshape(-1, BLOCK), 1):
            await asyncio.sleep(start + number * BLOCK / RATE - time.monotonic())
            played.append(self.duplex.exchange(block))
        return start, played

    async def close(self):
        await self.peer.close()
        await self.far.close()


async def _one_way_ms(bursts, *, far_end_buffers):
    """From a sound's first sample, at the start of a block, to its leaving the far end's decoder."""
    line = Line()
    await line.connect(far_end_buffers=far_end_buffers)
    period = np.zeros(BURST_BLOCKS * BLOCK, np.int16)
    period[5 * BLOCK : 8 * BLOCK] = tone(800, 0.06)
    start, _ = await line.run(np.tile(period, bursts))
    await line.close()
    # The canceller and the codec shift the sound within its block, and that counts too.
    onsets = [
        at + np.argmax(np.abs(samples) > 1500) / RATE
        for (_, before), (at, samples) in itertools.pairwise(line.far.heard)
        if np.abs(before).max() <= 1500 < np.abs(samples).max()
    ]
    assert len(onsets) == bursts
    sent = (start + (number * BURST_BLOCKS + 5) * BLOCK / RATE for number in range(bursts))
    return statistics.median(heard - said for heard, said in zip(onsets, sent, strict=True)) * 1000


async def _after_a_loss_ms(losses, *, stock=False):
    """The longest wait for decoded sound, and the silence that the speaker played, per lost packet."""
    with mock.patch.object(reorder, "install") if stock else contextlib.nullcontext():
        line = Line()
    await line.connect()
    playing = asyncio.create_task(line.play_from_aiortc())
    quiet = np.zeros(25 * BLOCK, np.int16)
    stalls, silences = [], []
    for _ in range(losses):
        line.far.play(tone(800, 0.8))
        await line.run(quiet[: 10 * BLOCK])
        del line.arrivals[:-1]
        line.far.lose_packets(1)
        _, played = await line.run(quiet)
        stalls.append(np.diff(line.arrivals).max() * 1000)
        silences.append(sum(not block.any() for block in played) * 20)
        await line.run(quiet)
    await line.close()
    await playing
    return statistics.median(stalls), statistics.median(silences)


def _echo_removed(delay_ms, seed):
    played = room.speech(15, seed)
    heard = room.blocks(room.echo(played, delay_ms=delay_ms, decibels=-6, seed=seed))
    canceller = EchoCanceller()
    sent = [canceller.process(*pair) for pair in zip(heard, room.blocks(played), strict=True)]
    return room.decibels_lost(heard, sent, from_second=5)


@contextlib.contextmanager
def live_call(bench):
    """`pitap voice` in a terminal, connected. Gives the far end, the daemon and the media process."""
    with sound_card() as card, bench.world() as world:
        equip(world, card)
        world.start()
        world.terminal(PITAP, "voice")
        far = answered(world.standin)
        wait_until(lambda: far.blocks_heard > 25)
        yield far, world.daemon(), *media_processes(world.daemon())


def _cpu(bench):
    seconds = bench.scale(6, 2)
    with live_call(bench) as (far, daemon, media):
        far.play(room.blocks(room.speech(seconds // 2, seed=1)).ravel())
        before = cpu_seconds(media), cpu_seconds(daemon)
        time.sleep(seconds)
        in_media, in_daemon = (
            (cpu_seconds(process) - used) / seconds * 100
            for process, used in zip((media, daemon), before, strict=True)
        )
        assert not far.closed
        yield Figure(
            "CPU of a call, media process and daemon", in_media + in_daemon, "% of a core", at_most=15
        )
        yield Figure("Of that, in the daemon", in_daemon, "% of a core")
        yield Figure("Memory of the media process", megabytes(media), "MB")


def _dictation(bench):
    with bench.world() as world:
        for label, seconds in (("5 s", 5), ("5 min", 300)):
            with wave.open(str(world.project / "memo.wav"), "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes(tone(300, 5).tobytes() * (seconds // 5))
            took = bench.time(lambda: world.pitap("dictate", "memo.wav"), 1)
            yield Figure(f"`pitap dictate` of {label}", took, "ms")


def run(bench):
    rounds = bench.scale(5, 2)
    yield Figure(
        "Capture to a far end that decodes on arrival",
        asyncio.run(_one_way_ms(rounds, far_end_buffers=False)),
        "ms",
        at_most=80,
        others={"far end with aiortc's buffer": asyncio.run(_one_way_ms(rounds, far_end_buffers=True))},
    )
    stall, silence = asyncio.run(_after_a_loss_ms(bench.scale(3, 1)))
    stock_stall, stock_silence = asyncio.run(_after_a_loss_ms(1, stock=True))
    yield Figure(
        "Stall after one lost packet", stall, "ms", at_most=100, others={"stock aiortc": stock_stall}
    )
    yield Figure(
        "Silence played after one lost packet", silence, "ms", others={"stock aiortc": stock_silence}
    )
    for delay_ms in (60, 200):
        worst = min(_echo_removed(delay_ms, seed) for seed in range(10, 10 + bench.scale(3, 1)))
        yield Figure(f"Echo removed at -6 dB and {delay_ms} ms, worst room", worst, "dB", at_least=30)
    yield from _cpu(bench)
    yield from _dictation(bench)
