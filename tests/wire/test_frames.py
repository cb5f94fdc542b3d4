"""Checked against wsproto, an independent implementation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wsproto.extensions import PerMessageDeflate
from wsproto.frame_protocol import FrameProtocol

from pitap.util.errors import Uneditable
from pitap.wire import frames
from tests.support.cuts import cut_anywhere

contents = st.binary(max_size=300) | st.sampled_from([b"a" * size for size in (125, 126, 65535, 65536)])
large = st.integers(0, 9).map(lambda seed: b" ".join(b"%d" % (n * n % (997 + seed)) for n in range(60_000)))
EXTENSIONS = [
    "permessage-deflate",
    "permessage-deflate; client_no_context_takeover; client_max_window_bits=9",
]


def peer(client, extensions=None):
    deflate = PerMessageDeflate()
    if extensions:
        deflate.finalize(extensions)
    return FrameProtocol(client, [deflate] if extensions else [])


@given(
    st.lists(st.lists(contents, min_size=1, max_size=3), max_size=5),
    st.booleans(),
    st.sampled_from([None, *EXTENSIONS]),
    st.data(),
)
def test_messages_come_out_whole_wherever_the_stream_is_cut(sent, masked, extensions, data):
    sender, stream, data_frames = peer(masked, extensions), b"", b""
    for parts in sent:
        for index, part in enumerate(parts, 1):
            data_frames += (one := sender.send_data(part, fin=index == len(parts)))
            stream += one + sender.ping(b"ping")
    reader, inflater = frames.MessageReader(2**20), frames.Inflater(2**20)

    received = [message for piece in data.draw(cut_anywhere(stream)) for message in reader.feed(piece)]

    messages = [message for message in received if message.opcode == frames.BINARY]
    assert [inflater.content(message) for message in messages] == [b"".join(parts) for parts in sent]
    assert b"".join(message.raw for message in messages) == data_frames
    assert [message.data for message in received if message.opcode == 9] == [b"ping"] * sum(map(len, sent))
    assert reader.between_messages


@given(st.lists(contents | large, max_size=4), st.sampled_from([None, *EXTENSIONS]))
def test_another_implementation_reads_what_we_write(sent, extensions):
    receiver, deflater = peer(False, extensions), frames.Deflater(extensions or "")
    for content in sent:
        data = deflater.deflate(content) if extensions else content
        receiver.receive_bytes(
            frames.frame(data, opcode=frames.BINARY, compressed=bool(extensions), masked=True)
        )
        assert b"".join(frame.payload for frame in receiver.received_frames()) == content


@given(st.binary(max_size=200), st.data())
def test_no_byte_of_garbage_is_lost(stream, data):
    reader, covered, fed = frames.MessageReader(100), 0, 0
    for piece in data.draw(cut_anywhere(stream)):
        if not reader.failure:
            fed += len(piece)
            covered += sum(len(message.raw) for message in reader.feed(piece))
    assert covered + len(reader.unread()) == fed


def test_a_compression_bomb_is_refused():
    bomb = frames.Message(frames.TEXT, True, frames.Deflater("").deflate(bytes(2**24)), b"")
    with pytest.raises(Uneditable, match="larger than 1 MiB"):
        frames.Inflater(2**20).content(bomb)
