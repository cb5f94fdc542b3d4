"""Signalling for live calls, and dictation, on chatgpt.com."""

import io
import re
import wave

from aiohttp import web

from ..faults import Status
from ..routing import route

MODEL = "gpt-live-1.1-codex"
VOICES = ("arbor", "breeze", "cove", "ember", "juniper", "maple", "sol", "spruce", "vale")
CHALLENGE = Status(403, "<html>Just a moment...</html>", {"cf-mitigated": "challenge"})
LIBRARY_AGENTS = ("python-", "curl/", "node", "undici")


class Calls:
    def __init__(self):
        self.placed = []  # A FarEnd for each call that was accepted.
        self.block_udp = False

    async def close(self):
        for call in self.placed:
            await call.close()


class Dictations:
    def __init__(self):
        self.text = "Rename the module."
        self.recordings = []  # 16-bit samples at 16 kHz.


@route("POST", "chatgpt.com/backend-api/codex/realtime/calls")
async def call(request):
    if request.query != {"intent": "quicksilver", "architecture": "avas"}:
        raise Status.error(400, "Wrong intent or architecture.", code="invalid_request")
    if request.headers.get("OpenAI-Alpha") != "quicksilver=v2":
        raise Status.error(400, "The alpha header is missing.", code="invalid_request")
    if request.headers.get("Content-Type") != "application/json" or not isinstance(request.body, dict):
        raise Status.error(400, "Expected JSON.", code="invalid_request")
    offer, session = request.body.get("sdp", ""), request.body.get("session", {})
    if not all(part in offer for part in ("m=audio", "opus/48000/2", "m=application")):
        raise Status.error(400, f"Unusable offer: {offer}", code="invalid_offer")
    # Not the real service's rule: without an answer, a client on another address sends no packet from it.
    assert set(re.findall(r"a=candidate:\S+ \d+ \S+ \d+ (\S+)", offer)) == {"127.0.0.1"}, (
        "Set voice.local_address to 127.0.0.1."
    )
    if session.keys() - {"model", "instructions", "audio", "delegation", "initial_items"}:
        raise Status.error(400, "Unknown parameter.", code="unknown_parameter")
    if session.get("model") != MODEL:
        raise Status.error(400, "Unknown model.", code="model_not_found")
    if session.get("delegation", {}).get("type") != "client":
        raise Status.error(400, "Unknown delegation type.", code="invalid_request")
    if session.get("audio", {}).get("output", {}).get("voice") not in VOICES:
        raise Status(403, {"detail": "Voice session access denied"})

    # Every test loads the endpoints, and few need aiortc.
    from ..far_end import FarEnd

    calls = request.standin.state(Calls)
    far_end = FarEnd()
    answer = await far_end.answer(offer, block_udp=calls.block_udp)
    calls.placed.append(far_end)
    location = {"Location": f"/v1/realtime/calls/rtc_invented{len(calls.placed)}"}
    return web.Response(status=201, text=answer, headers=location)


@route("POST", "chatgpt.com/backend-api/transcribe")
async def transcribe(request):
    if request.headers.get("User-Agent", "node").lower().startswith(LIBRARY_AGENTS):
        raise CHALLENGE
    parts = request.parts()
    if list(parts) != ["file"] or parts["file"].get_content_type() != "audio/wav":
        raise Status(422, {"detail": "Expected one part, file, of type audio/wav."})
    try:
        with wave.open(io.BytesIO(parts["file"].get_payload(decode=True))) as wav:
            shape, samples = wav.getparams()[:3], wav.readframes(wav.getnframes())
    except wave.Error, EOFError:
        raise Status(400, {"detail": "Not a WAV file."}) from None
    if shape != (1, 2, 16000):
        raise Status(400, {"detail": "Expected mono, 16 bits, 16 kHz."})
    if len(samples) > 300 * 16000 * 2:
        raise Status(413, {"detail": "Too long."})
    state = request.standin.state(Dictations)
    state.recordings.append(samples)
    return {"text": state.text, "asset_pointer": "sediment://invented", "asset_ttl": "30d"}
