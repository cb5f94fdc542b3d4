"""A replacement for aiortc's audio jitter buffer.

aiortc holds every packet for 80 ms, stops for 260 ms at a lost one, and conceals nothing. Here a packet in
order leaves at once, and a missing one is waited for only briefly. `Playback` absorbs uneven arrival.
"""

from aiortc import RTCRtpReceiver
from aiortc.jitterbuffer import JitterBuffer, JitterFrame
from aiortc.rtp import RtpPacket

# Packets that may overtake a missing one before it counts as lost.
MAX_OVERTAKING = 1
# Beyond this many packets in a row, Opus's guess sounds worse than silence.
MAX_CONCEALED = 3
# A packet this far behind is not late: the sender has started counting afresh.
RESTART_DISTANCE = 100
SEQUENCE_RANGE = 1 << 16


class ReorderBuffer(JitterBuffer):
    """Puts RTP packets in order, and conceals a short run of lost ones."""

    def __init__(self) -> None:
        self._expected: int | None = None
        self._held: dict[int, RtpPacket] = {}

    def add(self, packet: RtpPacket, retransmitted: bool = False) -> tuple[bool, list[JitterFrame]]:
        number = packet.sequence_number
        expected = number if self._expected is None else self._expected
        behind = (expected - number) % SEQUENCE_RANGE
        if 0 < behind < RESTART_DISTANCE:
            return False, []
        if RESTART_DISTANCE <= behind < SEQUENCE_RANGE // 2:
            self._held.clear()
            expected = number
        self._held[number] = packet

        frames: list[JitterFrame] = []
        while expected in self._held or len(self._held) > MAX_OVERTAKING:
            missing = min((held - expected) % SEQUENCE_RANGE for held in self._held)
            ready = self._held.pop((expected + missing) % SEQUENCE_RANGE)
            expected = (ready.sequence_number + 1) % SEQUENCE_RANGE
            if not ready.payload:  # Padding only fills its place in the sequence.
                continue
            if missing <= MAX_CONCEALED:
                frames += [_concealment(ready) for _ in range(missing)]
            frames.append(JitterFrame(ready.payload, ready.timestamp))
        self._expected = expected
        return False, frames


def _concealment(like: RtpPacket) -> JitterFrame:
    # A header with no data makes the decoder extrapolate one frame (RFC 6716, section 3.2.1).
    return JitterFrame(bytes([like.payload[0] & 0b11111100]), like.timestamp)


def install(receiver: RTCRtpReceiver, buffer: ReorderBuffer) -> None:
    """Give a receiver this buffer. aiortc has no option for it, so a test watches the private name."""
    receiver._RTCRtpReceiver__jitter_buffer = buffer  # type: ignore[attr-defined]
