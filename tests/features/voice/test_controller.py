"""The controller with the real media process: every way that a call can fail or be cut short."""

import asyncio
import os
import signal

import numpy as np
import psutil
import pytest

from pitap.app.hub import Hub
from pitap.features.voice import process
from pitap.features.voice.check import check_audio
from pitap.features.voice.controller import VoiceController
from pitap.features.voice.errors import VoiceError
from pitap.features.voice.state import Dictated, Ended, Told
from tests.standin import CODEX, SIGNIN, Gate, Status, soundcard
from tests.standin.endpoints.voice import Calls
from tests.support import eventually
from tests.support.voice import answered, card, equip, media_processes  # noqa: F401

pytestmark = [pytest.mark.e2e, pytest.mark.anyio]


class User:
    def __init__(self, hub):
        self.hub = hub
        self.voice = hub.service(VoiceController)
        self.news = []

    def settings(self, **changes):
        return self.hub.settings.get().voice.overridden(changes)

    def start(self, mode="call", **settings):
        return self.voice.start(self.settings(**settings), mode, [self.news.append], None)

    def got(self, kind):
        return [news for news in self.news if isinstance(news, kind)]

    async def outcome(self):
        (ended,) = await eventually(lambda: self.got(Ended))
        assert self.news[-1] is ended and not media_processes(psutil.Process())
        return ended

    async def failure(self, **settings):
        self.start(**settings)
        ended = await self.outcome()
        assert ended.failed
        return ended.reason


@pytest.fixture
async def user(world, card):  # noqa: F811
    equip(world, card)
    with world.applied():
        async with Hub() as hub:
            yield User(hub)
    assert not hub.faults.by_kind
    assert card.open_microphones() == 0


async def test_the_wrong_login_is_named_before_any_request(user, world, standin):
    world.login(SIGNIN)
    world.logout(CODEX)
    reason = await user.failure()
    assert "/login openai-codex" in reason and "do not work for voice" in reason
    assert not standin.requests


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"input_device": "webcam"},
            "No microphone matches 'webcam'. Set `voice.input_device` to one of: 'Unp",
        ),
        ({"output_device": "O"}, None),
        ({"output_device": "U"}, "More than one speaker matches 'U'"),
    ],
)
async def test_devices_are_chosen_by_a_part_of_their_name(user, settings, words):
    if words is None:
        assert await check_audio(user.settings(**settings)) == "microphone 'default', speaker 'Open Room'"
    else:
        assert words in await user.failure(**settings)


async def test_a_machine_without_devices(user, tmp_path):
    (tmp_path / "none.conf").write_text(f'pcm.absent {{ type pulse; server "unix:{tmp_path}/absent" }}')
    os.environ["ALSA_CONFIG_PATH"] = str(tmp_path / "none.conf")
    for variable in ("PULSE_SERVER", "XDG_RUNTIME_DIR"):
        os.environ.pop(variable, None)
    with pytest.raises(VoiceError, match="No microphone was found"):
        await check_audio(user.settings())


@pytest.mark.parametrize(
    ("module", "error", "words"),
    [
        ("aiortc", "ModuleNotFoundError(name='aiortc')", "`aiortc` is not installed. Install pitap again"),
        ("sounddevice", "OSError('PortAudio library not found')", "apt install libportaudio2"),
    ],
)
async def test_a_missing_library(user, tmp_path, module, error, words):
    (tmp_path / f"{module}.py").write_text(f"raise {error}")
    os.environ["PYTHONPATH"] = str(tmp_path)
    assert words in await user.failure()


async def test_a_dead_microphone(user):
    assert "only silence" in await user.failure(input_device="headset")


async def test_a_refused_call_frees_the_devices(user, standin):
    standin.fail("/realtime/calls", Status(429))
    assert "429" in await user.failure()


async def test_stopping_before_anything_has_happened(user, standin):
    session = user.start()
    session.stop("first")
    session.stop("second")
    assert await user.outcome() == Ended("first")
    assert not standin.requests and user.voice.current is None


async def test_stopping_while_the_service_has_not_answered(user, standin, card):  # noqa: F811
    standin.fail("/realtime/calls", gate := Gate())
    user.start()
    await eventually(lambda: gate.reached)
    assert card.open_microphones() == 1
    assert await asyncio.gather(user.voice.stop(), user.voice.stop()) == [True, False]
    assert await user.outcome() == Ended()


async def test_a_mute_set_while_connecting_holds_and_a_lost_call_is_not_redialled(user, standin):
    user.start().press()
    far = await asyncio.to_thread(answered, standin)
    far.emit("error", error={"message": "Odd."})
    await eventually(lambda: far.blocks_heard > 40 and user.got(Told))
    assert np.abs(far.last_heard(10)).max() <= 2 and user.voice.current.state.phase == "muted"
    far.drop()
    assert "The call was lost" in (await user.outcome()).reason
    assert len(standin.state(Calls).placed) == 1


async def test_a_frozen_media_process_is_killed_on_hanging_up(user, standin, monkeypatch):
    monkeypatch.setattr(process, "EXIT_TIMEOUT_SECONDS", 0.1)
    user.start()
    await asyncio.to_thread(answered, standin)
    media_processes(psutil.Process())[0].send_signal(signal.SIGSTOP)
    await user.voice.stop()
    assert await user.outcome() == Ended()


async def test_a_recording_survives_a_takeover_and_the_loss_of_its_microphone(user):
    with soundcard.sound_card() as own:
        os.environ.update(own.env)
        session = user.start("dictation")
        session.press()
        await eventually(lambda: session.state.seconds)
        with pytest.raises(VoiceError, match="not transcribed yet"):
            user.start()
    assert await eventually(lambda: user.got(Dictated)) == [Dictated("Rename the module.")]


async def test_voice_can_be_turned_off(user):
    with pytest.raises(VoiceError, match=r"voice\.enabled"):
        user.start(enabled="false")
