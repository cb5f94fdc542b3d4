import pytest

from tests.support.voice import card  # noqa: F401

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("pulse", [True, False])
def test_with_no_sound_card_the_advice_depends_on_whether_pulseaudio_is_there(world, card, pulse):  # noqa: F811
    # As in WSLg: PulseAudio works, and ALSA knows only a card that is missing.
    alsa = world.root / "alsa.conf"
    alsa.write_text("pcm.default { type hw; card 0 }\n")
    env = {"ALSA_CONFIG_PATH": alsa, "PULSE_SERVER": card.env["PULSE_SERVER"] if pulse else None}
    result = world.pitap("voice", "devices", env=env, check=False)
    assert result.returncode == 1
    assert result.stderr.count("libasound2-plugins") == pulse
    assert ("pcm.!default pulse" in result.stderr) == pulse
    assert ("Connect one" in result.stderr) != pulse
