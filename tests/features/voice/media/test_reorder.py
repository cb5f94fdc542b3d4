import pytest
from aiortc.codecs.base import EncoderConfig
from aiortc.codecs.opus import OpusEncoder
from aiortc.rtp import RtpPacket
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.voice.media import reorder
from pitap.features.voice.media.pcm import level, to_frame
from pitap.features.voice.media.peer import OpusListener, OpusTrack, connection
from tests.standin.far_end import tone

LOST = "lost"


def released(numbers):
    """What each arriving packet lets out."""
    buffer = reorder.ReorderBuffer()
    packets = (RtpPacket(sequence_number=number, payload=b"\x78" + number.to_bytes(2)) for number in numbers)
    return [
        [int.from_bytes(frame.data[1:]) if frame.data[1:] else LOST for frame in buffer.add(packet)[1]]
        for packet in packets
    ]


@pytest.mark.parametrize(
    ("arriving", "leaving"),
    [
        ([7, 8, 9], [[7], [8], [9]]),
        ([1, 3, 2, 4], [[1], [], [2, 3], [4]]),
        ([1, 3, 4, 2, 5], [[1], [], [LOST, 3, 4], [], [5]]),
        ([1, 1, 2, 2], [[1], [], [2], []]),
        ([65534, 0, 65535, 1], [[65534], [], [65535, 0], [1]]),
        ([1, 50, 51], [[1], [], [50, 51]]),
        ([5000, 10, 11], [[5000], [10], [11]]),
    ],
    ids=["in order", "swapped", "lost", "repeated", "wrapping", "outage", "restart"],
)
def test_order(arriving, leaving):
    assert released(arriving) == leaving


@given(st.integers(0, 65535), st.lists(st.integers(0, 60), min_size=1))
def test_packets_leave_in_order_and_once(start, offsets):
    out = [n for step in released((start + offset) % 65536 for offset in offsets) for n in step if n != LOST]
    positions = [(number - start) % 65536 for number in out]
    assert positions == sorted(set(positions))
    assert positions[0] == offsets[0]


@pytest.mark.anyio
async def test_a_lost_packet_is_filled_with_sound():
    blocks = iter(tone(300, 1).reshape(-1, 960))

    async def next_block():
        return next(blocks)

    track, played = OpusTrack(next_block), []
    listener = OpusListener(played.append)
    for number in range(30):
        packet = RtpPacket(sequence_number=number, payload=bytes(await track.recv()))
        if number != 20:
            listener.add(packet)
    assert [len(block) for block in played] == [960] * 30
    assert level(played[20]) > level(played[19]) / 2 > 0.05


def test_a_stereo_packet_is_heard_after_a_damaged_one():
    encoder, config, played = OpusEncoder(), EncoderConfig(max_payload_size=1200), []
    listener = OpusListener(played.append)
    listener.add(RtpPacket(sequence_number=0, payload=b"\x03\xff"))
    for number, block in enumerate(tone(300, 0.2).reshape(-1, 960), 1):
        (payload,), _ = encoder.encode(to_frame(block, number * 960), config=config)
        listener.add(RtpPacket(sequence_number=number, payload=payload))
    assert [len(block) for block in played] == [960] * 10
    assert level(played[-1]) > 0.05


@pytest.mark.anyio
async def test_aiortc_still_keeps_its_buffer_where_ours_goes():
    peer = connection("127.0.0.1")
    receiver = peer.addTransceiver("audio").receiver
    reorder.install(receiver, reorder.ReorderBuffer())
    buffers = [value for value in vars(receiver).values() if isinstance(value, reorder.JitterBuffer)]
    await peer.close()
    assert [type(buffer) for buffer in buffers] == [reorder.ReorderBuffer]
