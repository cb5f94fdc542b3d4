"""The voice service's media server: a stock aiortc peer on loopback, whose answer has the real one's shape.

It runs on one event loop. Its methods without `async` may be called from any thread.
"""

import asyncio
import contextlib
import json
import re
import socket
import time
from collections import deque
from fractions import Fraction

import aioice.ice
import av
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

RATE = 48000
BLOCK = 960
CHANNELS = {
    "delegation.context.append": (None, "commentary", "speakable"),
    "session.context.append": (None, "commentary", "speakable", "developer"),
}
BARE = ("input_audio.pause", "input_audio.resume", "session.close")


def tone(hertz, seconds, level=0.3):
    return (np.sin(np.arange(int(seconds * RATE)) * 2 * np.pi * hertz / RATE) * level * 32767).astype(
        np.int16
    )


def loudness(samples):
    return float(np.sqrt(np.mean(np.square(samples / 32768))))


def pitch(samples):
    """The strongest frequency, or None in silence."""
    if loudness(samples) < 0.01:
        return None
    return round(np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples))


class Mouth(MediaStreamTrack):
    kind = "audio"

    def __init__(self):
        super().__init__()
        self.blocks = deque()
        self._position = 0
        self._start = None

    async def recv(self):
        self._start = self._start or time.monotonic()
        await asyncio.sleep(self._start + self._position / RATE - time.monotonic())
        block = self.blocks.popleft() if self.blocks else np.zeros(BLOCK, np.int16)
        frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), format="s16", layout="mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._position
        self._position += BLOCK
        return frame


class FarEnd:
    def __init__(self):
        aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1"]
        self.connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self.mouth = Mouth()
        # The last ten seconds as (arrival, samples), and the count of all blocks.
        self.heard = deque(maxlen=500)
        self.blocks_heard = 0
        # The client's messages: those accepted, the reasons for the others, and those that cut speech off.
        self.messages = []
        self.rejected = []
        self.interruptions = []
        self.connected = False
        self.closed = False
        self._loop = asyncio.get_running_loop()
        self._channel = None
        self._speaking = False
        self._delegations = set()
        self._to_lose = 0
        self._black_hole = None
        self.connection.on("datachannel", self._on_channel)
        self.connection.on("track", self._listen)

    async def answer(self, offer, *, block_udp=False):
        # An ICE-lite server never starts a check, and it is the DTLS server.
        offer = re.sub(r"a=(candidate:.*|end-of-candidates)\r\n", "", offer)
        offer = offer.replace("a=setup:actpass", "a=setup:active")
        await self.connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
        sender = self.connection.addTrack(self.mouth)
        self._make_lossy(sender.transport)
        await self.connection.setLocalDescription(await self.connection.createAnswer())
        sdp = self.connection.localDescription.sdp.replace("t=0 0\r\n", "t=0 0\r\na=ice-lite\r\n")
        if block_udp:
            # Bound and never read: packets vanish without an ICMP error, as behind a firewall.
            self._black_hole = socket.socket(type=socket.SOCK_DGRAM)
            self._black_hole.bind(("127.0.0.1", 0))
            sdp = re.sub(r"127\.0\.0\.1 \d+ typ", f"127.0.0.1 {self._black_hole.getsockname()[1]} typ", sdp)
        tcp = "a=candidate:2 1 tcp 1671430143 127.0.0.1 9 typ host tcptype passive\r\n"
        return sdp.replace("a=end-of-candidates", tcp + "a=end-of-candidates")

    def emit(self, type, **fields):
        self._loop.call_soon_threadsafe(self._send, {"type": type, **fields})

    def begin_turn(self, role, words):
        self.emit("turn.created", turn={"id": "turn_1", "role": role, "transcript": ""})
        for word in re.findall(r"\s*\S+", words):
            self.emit(f"{'input' if role == 'user' else 'output'}_transcript.added", item={"text": word})
            self.emit("turn.delta", turn_id="turn_1", delta=word)

    def end_turn(self, role, words):
        self.emit("turn.done", turn={"id": "turn_1", "role": role, "transcript": words})

    def turn(self, role, words):
        self.begin_turn(role, words)
        self.end_turn(role, words)

    def delegate(self, id, text):
        content = [{"type": "input_text", "text": text}]
        self.emit(
            "delegation.created",
            item={"type": "delegation", "target": "client", "id": id, "content": content},
        )

    def appended(self, id, channel):
        return "".join(
            message["content"][0]["text"]
            for message in list(self.messages)
            if message.get("delegation_item_id") == id and message.get("channel") == channel
        )

    def play(self, samples):
        self.mouth.blocks.extend(samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK))

    def lose_packets(self, count):
        self._to_lose = count

    def last_heard(self, seconds):
        blocks = [samples for _, samples in self.heard.copy()][-int(seconds * RATE / BLOCK) :]
        return np.concatenate(blocks) if blocks else np.zeros(BLOCK, np.int16)

    def drop(self):
        asyncio.run_coroutine_threadsafe(self.close(), self._loop)

    async def close(self):
        await self.connection.close()
        if self._black_hole:
            self._black_hole.close()

    def _make_lossy(self, transport):
        send = transport._send_rtp

        async def lossy(data):
            is_rtcp = 192 <= data[1] <= 208
            if self._to_lose and not is_rtcp:
                self._to_lose -= 1
            else:
                await send(data)

        transport._send_rtp = lossy

    async def _listen(self, track):
        with contextlib.suppress(MediaStreamError):
            while True:
                frame = await track.recv()
                self.heard.append((time.monotonic(), frame.to_ndarray()[0, ::2].copy()))
                self.blocks_heard += 1
        self.closed = True

    def _on_channel(self, channel):
        if channel.label != "oai-events" or not channel.ordered:
            self.rejected.append("the channel must be oai-events, ordered")
            return
        self._channel = channel
        channel.on("message", self._on_message)
        self._send({"type": "session.started", "session": {"id": "sess_1"}})
        self.connected = True

    def _send(self, event):
        if event["type"] == "delegation.created":
            self._delegations.add(event["item"]["id"])
        if event.get("turn", {}).get("role") == "assistant":
            self._speaking = event["type"] == "turn.created"
        if self._channel.readyState == "open":
            self._channel.send(json.dumps(event))

    def _on_message(self, data):
        message = json.loads(data) if isinstance(data, str) else {}
        if problem := self._problem(message):
            self.rejected.append(problem)
            self._send({"type": "error", "error": {"type": "invalid_request_error", "message": problem}})
            return
        self.messages.append(message)
        if message["type"] == "session.close":
            self._send({"type": "session.closed", "reason": "client_request", "usage": {}})
        elif message["type"] in CHANNELS:
            if self._speaking:
                self.interruptions.append(message)
            self._send(
                {"type": message["type"] + "ed", "delegation_item_id": message.get("delegation_item_id")}
            )

    def _problem(self, message):
        kind = message.get("type")
        if kind in BARE:
            return None
        if kind not in CHANNELS:
            return f"unsupported message type {kind}"
        if message.get("channel") not in CHANNELS[kind]:
            return "unknown channel"
        if kind.startswith("delegation") and message.get("delegation_item_id") not in self._delegations:
            return "unknown delegation"
        match message.get("content"):
            case [{"type": "input_text", "text": str(text)}] if 0 < len(text.encode()) <= 500:
                return None
        return "content must be one input_text part of 1 to 500 bytes"
