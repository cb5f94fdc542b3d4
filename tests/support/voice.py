"""A world with a sound card, whose calls stay on loopback."""

import contextlib
import json

import psutil
import pytest

from tests.standin import soundcard
from tests.standin.endpoints.voice import Calls

from .waiting import wait_until


@pytest.fixture(scope="module")
def card():
    if not psutil.LINUX:
        pytest.skip("The virtual sound card needs ALSA.")
    with soundcard.sound_card() as card:
        yield card


def equip(world, card, **settings):
    world.env.update(card.env)
    world.pitap_home.mkdir(exist_ok=True)
    lines = (
        f"{name} = {json.dumps(value)}" for name, value in {"local_address": "127.0.0.1", **settings}.items()
    )
    (world.pitap_home / "settings.toml").write_text("\n".join(["[voice]", *lines, ""]))


def answered(standin, number=1):
    """The far end of the `number`th call, once its data channel is open."""
    placed = standin.state(Calls).placed
    wait_until(lambda: len(placed) >= number and placed[number - 1].connected)
    return placed[number - 1]


def media_processes(parent):
    found = []
    for child in parent.children():
        with contextlib.suppress(psutil.Error):
            found += [child] if "pitap.features.voice.media" in child.cmdline() else []
    return found
