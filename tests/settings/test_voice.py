import pytest

from pitap.settings.layers import overlay
from pitap.settings.voice import VoiceSettings
from pitap.util.errors import SettingsError, UsageError
from tests.support.settings import parse

PROJECT = """
[voice]
enabled = true
voice = "Cove"
key = "f9"
model = "dearer"
input_device = "webcam"
output_device = "hall"
echo_cancellation = false
local_address = "127.0.0.1"
media_timeout_seconds = 60
"""


def test_a_project_chooses_the_voice_and_nothing_else():
    project = parse(PROJECT, "project")
    assert project.voice.model_fields_set == set(VoiceSettings.model_fields)
    merged, _, _ = overlay(parse("voice.enabled = false", "own"), project)
    assert merged.voice.model_dump() == VoiceSettings(enabled=False, voice="cove").model_dump()


@pytest.mark.parametrize(
    "line",
    ['voice = "alloy"', 'key = "x"', 'key = "ctrl+c"', 'key = "Shift+Ctrl+L"', 'local_address = "vpn"'],
)
def test_wrong_values_are_refused(line):
    with pytest.raises(SettingsError, match=f"voice.{line.split()[0]}"):
        parse(f"[voice]\n{line}", "own")


def test_an_unknown_voice_in_an_option_is_answered_with_the_nine():
    with pytest.raises(UsageError, match=r"'alloy'.*arbor.*vale"):
        VoiceSettings().overridden({"voice": "alloy"})
