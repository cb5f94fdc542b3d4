"""Whether this machine can make a call. Nothing here opens a device or loads an audio library."""

from pitap.features.voice import messages
from pitap.features.voice.errors import VoiceError
from pitap.features.voice.process import media_process
from pitap.settings.voice import VoiceSettings
from pitap.util.text import plain

SURVEY_TIMEOUT_SECONDS = 30


async def survey(settings: VoiceSettings) -> messages.Devices:
    """List the sound devices, by asking a media process."""
    async with media_process() as media:
        media.send(messages.Survey(settings.input_device, settings.output_device))
        found = await media.receive(SURVEY_TIMEOUT_SECONDS)
    assert isinstance(found, messages.Devices)
    return found


async def check_audio(settings: VoiceSettings) -> str:
    """Names the devices that a call would use, or raises VoiceError with the cause and the remedy."""
    found = await survey(settings)
    if found.problems:
        raise VoiceError(plain(" ".join(found.problems)))
    chosen = {direction: device.name for device in found.devices for direction in device.chosen_for}
    return plain(f"microphone {chosen['input']!r}, speaker {chosen['output']!r}")
