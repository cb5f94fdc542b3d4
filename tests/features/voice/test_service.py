import asyncio
import io
import wave

import pytest

from pitap.app.hub import Hub
from pitap.features.voice.service import Speaker, VoiceService
from pitap.settings.voice import VoiceSettings
from pitap.store.tables import turns
from pitap.util.errors import PitapError, Refused
from tests.standin import CODEX, Reset, Status
from tests.standin.endpoints.voice import CHALLENGE, Dictations

pytestmark = pytest.mark.anyio
OFFER = "m=audio opus/48000/2 m=application a=candidate:1 1 udp 1 127.0.0.1 9 typ host a=ice-pwd:hidden"


def wav():
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(32000))
    return buffer.getvalue()


@pytest.fixture
async def hub(inside):
    async with Hub() as hub:
        yield hub


@pytest.fixture
def service(hub, inside):
    return VoiceService(hub, VoiceSettings(), Speaker(inside.project, "session-1"))


async def dial(service):
    async with service.call(OFFER, "Be brief."):
        pass


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Status(401), "/login openai-codex"),
        (Status(429), "Try again later"),
        (Status.error(400, OFFER, code="invalid_offer"), r"\(400, invalid_offer\).*`voice.model`"),
        (
            Status(403, {"detail": "Voice session access denied"}),
            "this account, the voice `sol` or the model",
        ),
        (CHALLENGE, "Cloudflare"),
        (Status(500, OFFER), "500.*later"),
        (Status(307, "", {"Location": "https://chatgpt.com/backend-api/elsewhere"}), "no redirects"),
        (Status(201, " "), "no answer"),
        (Status(201, "x" * 300_000), "larger than 256 KiB"),
        (Reset(), "broke"),
    ],
)
async def test_a_failed_call_names_its_cause_and_is_not_repeated(service, standin, fault, words):
    standin.fail("/realtime/calls", fault)
    with pytest.raises(PitapError, match=words) as failure:
        await dial(service)
    assert "hidden" not in str(failure.value)
    (request,) = standin.requests
    assert request.headers["session-id"] == "session-1"


async def test_calls_and_dictations_reach_the_ledger(service, hub, standin, inside):
    standin.fail("/realtime/calls", Status(201, "an answer"))
    with pytest.raises(asyncio.CancelledError):
        async with service.call(OFFER, "Be brief."):
            raise asyncio.CancelledError
    await service.transcribe(wav())
    standin.fail("/transcribe", Status(500))
    with pytest.raises(PitapError):
        await service.transcribe(wav())

    rows = await hub.ledger.read(turns.select)
    assert [(row.kind, row.outcome, row.model) for row in rows] == [
        ("voice_call", "completed", service.settings.model),
        ("dictation", "completed", None),
        ("dictation", "failed", None),
    ]
    assert {(row.login, row.session, row.project, row.cost_usd) for row in rows} == {
        ("codex", "session-1", str(inside.project), None)
    }


async def test_a_budget_stops_calls_and_dictations(service, hub, standin):
    await hub.change_settings({"budget.quota.stop": 100})
    for attempt in (service.prepare(), dial(service), service.transcribe(wav())):
        with pytest.raises(Refused, match="budget lift"):
            await attempt
    assert not standin.seen("/realtime/calls") + standin.seen("/transcribe")
    assert await hub.ledger.read(turns.select) == []


async def test_a_retired_model(service):
    service.settings = VoiceSettings(model="gpt-live-0")
    with pytest.raises(PitapError, match=r"model_not_found.*gpt-live-0"):
        await dial(service)


async def test_a_401_is_repeated_once_with_the_token_that_pi_has_since_stored(service, inside, standin):
    class Replaced:
        async def strike(self, connection):
            standin.revoked.add(inside.tokens[CODEX])
            inside.login(CODEX)

    standin.fail("/transcribe", Replaced())
    assert await service.transcribe(wav()) == "Rename the module."
    assert [request.status for request in standin.requests] == [401, 200]


@pytest.mark.parametrize(
    ("fault", "words"), [(Status(413), "too long"), (Status(200, {"text": None}), "without a text")]
)
async def test_a_failed_transcription(service, standin, fault, words):
    standin.fail("/transcribe", fault)
    with pytest.raises(PitapError, match=words):
        await service.transcribe(wav())


async def test_a_transcript_cannot_act_on_a_terminal(service, standin):
    standin.state(Dictations).text = " one\x1b[201~\rtwo\nthree "
    assert await service.transcribe(wav()) == "one[201~two\nthree"
