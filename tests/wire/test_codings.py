import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.util.errors import Uneditable
from pitap.wire import codings
from tests.standin.request import DECODERS
from tests.support.cuts import cut_anywhere

CODINGS = ["zstd", "gzip", "deflate", "br"]


@given(st.sampled_from(CODINGS), st.binary(max_size=2000), st.data())
def test_a_body_decodes_wherever_it_is_cut(coding, body, data):
    encoded, decoder = codings.encode(body, coding), codings.Decoder(coding, 2**20)
    assert DECODERS[coding](encoded) == body
    assert b"".join(map(decoder.feed, data.draw(cut_anywhere(encoded)))) == body


@pytest.mark.parametrize("coding", ["zstd", "gzip"])
def test_one_stream_may_follow_another(coding):
    assert (
        codings.decode(codings.encode(b"one", coding) + codings.encode(b"two", coding), coding, 99)
        == b"onetwo"
    )


@pytest.mark.parametrize("coding", CODINGS)
def test_bombs_truncation_and_garbage_are_refused(coding):
    encoded = codings.encode(bytes(2**24), coding)
    for body, limit in ((encoded, 2**20), (encoded[:-2], 2**25), (b"\xff" * 50, 2**25)):
        with pytest.raises(Uneditable):
            codings.decode(body, coding, limit)
