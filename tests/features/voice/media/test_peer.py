import aioice.ice
import pytest

from pitap.features.voice.errors import VoiceError
from pitap.features.voice.media.peer import Peer, connection

pytestmark = pytest.mark.anyio


async def test_by_default_no_stun_or_turn_server_is_set():
    peer = connection(None)
    ice = peer.addTransceiver("audio").sender.transport.transport._connection
    await peer.close()
    assert (ice.stun_server, ice.turn_server) == (None, None)


@pytest.mark.parametrize("addresses", [["127.0.0.1"], []])
async def test_by_default_the_offer_has_the_machines_addresses(monkeypatch, addresses):
    monkeypatch.setattr(aioice.ice, "get_host_addresses", lambda **_: addresses)
    peer = Peer(None, None, lambda report: None, None)
    if addresses:
        assert " 127.0.0.1 " in await peer.offer()
    else:
        with pytest.raises(VoiceError, match="no network address"):
            await peer.offer()
    await peer.close()


async def test_an_answer_that_is_no_sdp_is_not_quoted():
    peer = Peer(None, None, lambda report: None, "127.0.0.1")
    await peer.offer()
    with pytest.raises(VoiceError, match="not a usable WebRTC description") as failure:
        await peer.accept("v=0\r\nm=hidden\r\n")
    await peer.close()
    assert "hidden" not in str(failure.value)
