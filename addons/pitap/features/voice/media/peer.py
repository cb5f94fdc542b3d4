"""The WebRTC connection: one Opus track each way and the `oai-events` data channel."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import aioice.ice
import av
import numpy as np
from aiortc import (
    MediaStreamTrack,
    RTCBundlePolicy,
    RTCConfiguration,
    RTCPeerConnection,
    RTCRtpSender,
    RTCSessionDescription,
)
from aiortc.jitterbuffer import JitterFrame
from aiortc.rtp import RtpPacket

from pitap.features.voice.errors import VoiceError
from pitap.features.voice.media import reorder
from pitap.features.voice.media.pcm import BLOCK, RATE, TIME_BASE, Samples, to_frame
from pitap.features.voice.messages import Connected, Disconnected, Report, Text

CHANNEL = "oai-events"


def connection(local_address: str | None) -> RTCPeerConnection:
    if local_address is not None:
        # aioice offers every address of the machine and has no option to narrow that.
        aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: [local_address]
    # Without the empty list aiortc asks a public STUN server. The service is directly reachable.
    return RTCPeerConnection(RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE))


def _opus(mode: Literal["r", "w"]) -> av.AudioCodecContext:
    codec = av.AudioCodecContext.create("libopus", mode)
    codec.format = "s16"
    codec.layout = "mono"
    codec.sample_rate = RATE
    return codec


class OpusTrack(MediaStreamTrack):
    """Encodes for speech: aiortc's own encoder is fixed at 96 kbit/s stereo, without error correction."""

    kind = "audio"

    def __init__(self, next_block: Callable[[], Awaitable[Samples]]) -> None:
        super().__init__()
        self._next_block = next_block
        self._position = 0
        self._codec = _opus("w")
        self._codec.time_base = TIME_BASE
        self._codec.bit_rate = 40_000
        self._codec.options = {
            "application": "voip",
            "fec": "1",
            "packet_loss": "5",
            "compression_level": "3",
        }

    async def recv(self) -> av.Packet[Any]:
        (packet,) = self._codec.encode(to_frame(await self._next_block(), self._position))
        packet.pts = self._position
        packet.time_base = TIME_BASE
        self._position += BLOCK
        return packet


class OpusListener(reorder.ReorderBuffer):
    """Decodes packets as they arrive. aiortc's own decoder would wake two threads for each."""

    def __init__(self, play: Callable[[Samples], None]) -> None:
        super().__init__()
        self._play = play
        self._codec = _opus("r")

    def add(self, packet: RtpPacket, retransmitted: bool = False) -> tuple[bool, list[JitterFrame]]:
        for encoded in super().add(packet)[1]:
            # A damaged packet is a lost one.
            with contextlib.suppress(av.FFmpegError):
                for frame in self._codec.decode(av.Packet(encoded.data)):
                    self._play(np.frombuffer(frame.planes[0], np.int16, frame.samples))
        return False, []


class Peer:
    """Our end of a call's WebRTC connection."""

    def __init__(
        self,
        next_block: Callable[[], Awaitable[Samples]],
        play: Callable[[Samples], None],
        report: Callable[[Report], None],
        local_address: str | None,
    ) -> None:
        self._local_address = local_address
        self._connection = connection(local_address)

        audio = self._connection.addTransceiver(OpusTrack(next_block), "sendrecv")
        codecs = RTCRtpSender.getCapabilities("audio").codecs
        audio.setCodecPreferences([codec for codec in codecs if codec.mimeType == "audio/opus"])
        reorder.install(audio.receiver, OpusListener(play))

        self._channel = self._connection.createDataChannel(CHANNEL)
        self._channel.on("open", lambda: report(Connected()))
        self._channel.on("close", lambda: report(Disconnected()))

        @self._channel.on("message")
        def on_message(data: str | bytes) -> None:
            if isinstance(data, str):
                report(Text(data))

        @self._connection.on("connectionstatechange")
        def on_state() -> None:
            if self._connection.connectionState in ("failed", "closed"):
                report(Disconnected())

    async def offer(self) -> str:
        """Gather this machine's addresses, and return the SDP offer."""
        await self._connection.setLocalDescription(await self._connection.createOffer())
        sdp = self._connection.localDescription.sdp
        if "a=candidate:" in sdp:
            return sdp
        if self._local_address is None:
            raise VoiceError("This machine has no network address to call from. Check its connection.")
        raise VoiceError(
            f"`voice.local_address` is {self._local_address}, which is not an address of this machine. "
            "Correct or unset it."
        )

    async def accept(self, answer: str) -> None:
        try:
            await self._connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        except Exception:
            # The SDP parser raises whatever its failing line raises, and may quote the SDP.
            raise VoiceError(
                "The voice service's answer was not a usable WebRTC description. Try again; "
                "if it persists, the service has changed and pitap needs an update."
            ) from None

    def send(self, data: str) -> None:
        if self._channel.readyState == "open":
            self._channel.send(data)

    async def close(self) -> None:
        # Our own closing is no lost call, and must not hide the failure that led to it.
        self._channel.remove_all_listeners()
        self._connection.remove_all_listeners()
        await self._connection.close()
