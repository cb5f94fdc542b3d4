"""The server's bytes reach the client as they came, apart from a message that is dropped whole."""

from hypothesis import given
from hypothesis import strategies as st
from websockets.extensions.permessage_deflate import PerMessageDeflate
from websockets.protocol import Protocol, Side

from pitap.proxy.server_frames import ServerFrames
from tests.support.cuts import cut_anywhere

EVENTS = st.lists(st.text("ab", min_size=1, max_size=200).map(str.encode), min_size=1, max_size=5)


class FirstEventJudge:
    def __init__(self, drops):
        self.drops = drops
        self.events = []
        self.frames = ServerFrames(self)
        assert self.frames.screen()

    def take_event(self, event):
        self.events.append(event)
        self.frames.screening = False
        return len(self.events) > 1 or not self.drops

    def mark_unreadable(self, cause):
        self.cause = cause


def peer(side, compressed):
    protocol = Protocol(side)
    if compressed:
        protocol.extensions = [PerMessageDeflate(False, False, 15, 15)]
    return protocol


@given(EVENTS, st.booleans(), st.booleans(), st.data())
def test_the_client_reads_every_event_but_a_dropped_one(events, compressed, drops, data):
    server = peer(Side.SERVER, compressed)
    for event in events:
        server.send_text(event[:7], fin=False)
        server.send_continuation(event[7:], fin=True)
    stream = b"".join(server.data_to_send())

    judge = FirstEventJudge(drops)
    passed = b"".join(judge.frames.feed(piece) for piece in data.draw(cut_anywhere(stream)))

    client = peer(Side.CLIENT, compressed)
    client.receive_data(passed)
    received = b"".join(bytes(frame.data) + b"|" * frame.fin for frame in client.events_received())
    assert judge.events == events
    assert received.split(b"|")[:-1] == events[drops:]
    assert drops or passed == stream


def test_bytes_that_are_no_frames_are_passed_on_unread():
    judge = FirstEventJudge(drops=True)
    continuation_of_nothing = b"\x80\x02hi"
    assert judge.frames.feed(continuation_of_nothing) == continuation_of_nothing
    assert judge.frames.feed(b"more") == b"more"
    assert "out of order" in judge.cause
