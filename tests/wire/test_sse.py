import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.util.errors import PitapError
from pitap.wire.sse import SseParser
from tests.support.cuts import cut_anywhere

lines = st.binary(max_size=30).map(lambda line: line.replace(b"\r", b"").replace(b"\n", b""))
events = st.lists(st.lists(lines, min_size=1, max_size=3), max_size=6)


@given(events, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.data())
def test_events_come_out_whole_wherever_the_stream_is_cut(sent, newline, data):
    stream = b"".join(
        newline.join([b": comment", b"event: x", *(b"data: " + line for line in event), b"", b""])
        for event in sent
    )
    parser = SseParser()
    received = [
        event
        for piece in data.draw(cut_anywhere(stream + b"data: unfinished"))
        for event in parser.feed(piece)
    ]
    assert received == [b"\n".join(event) for event in sent]


@given(
    st.lists(st.sampled_from([b"event: x\ndata: a\n\n", b"data: b\n\n", b"data: c\n", b"da", b"\r", b"\n"]))
)
def test_a_chunk_that_is_one_event_reads_as_it_does_byte_by_byte(chunks):
    by_chunk = SseParser()
    by_byte = SseParser()
    expected = [event for byte in b"".join(chunks) for event in by_byte.feed(bytes([byte]))]
    assert [event for chunk in chunks for event in by_chunk.feed(chunk)] == expected


def test_an_endless_event_is_refused_but_a_long_stream_is_not():
    parser = SseParser(limit=100)
    assert len(parser.feed(b"data:x\n\n" * 1000)) == 1000
    with pytest.raises(PitapError):
        for _ in range(20):
            parser.feed(b"data: more\n")
