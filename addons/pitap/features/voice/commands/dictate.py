"""`pitap dictate`."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from pitap.cli import actions
from pitap.cli.options import json_option
from pitap.features.voice.commands.voice import input_option
from pitap.util.errors import PitapError, UsageError

if TYPE_CHECKING:
    from pitap.app.hub import Hub

# Five minutes of eight channels at 96 kHz and 32 bits.
MAX_PIPED_BYTES = 2**30


@click.command("dictate")
@click.argument("file", type=click.File("rb"), required=False)
@input_option
@json_option
def command(file: BinaryIO | None, input_device: str | None, as_json: bool) -> None:
    """Print what you say, or what an audio FILE says (- is standard input).

    Up to five minutes. Without FILE, recording starts at once and Space or Enter ends it.
    ChatGPT keeps each recording for 30 days.
    """
    if file is None:
        text = _from_microphone(input_device)
    elif input_device is not None:
        raise UsageError("Give FILE or --input, not both.")
    else:
        text = actions.with_hub(lambda hub: _from_file(hub, file))
    if as_json:
        actions.print_json({"text": text})
    elif text:
        click.echo(text)
    else:
        click.echo("pitap: Nothing was heard.", err=True)


def _from_microphone(device: str | None) -> str:
    from pitap.features.voice import panel

    panel.require_terminal("To transcribe a recording, run `pitap dictate FILE`.")
    overrides = {}
    if device is not None:
        overrides["input_device"] = device
    dictated = panel.run("dictation", None, overrides)
    if not dictated:
        raise PitapError("Nothing was transcribed.")
    return dictated[0]


async def _from_file(hub: Hub, file: BinaryIO) -> str:
    from pitap.features.voice.dictation import MIN_SECONDS
    from pitap.features.voice.errors import missing_extra
    from pitap.features.voice.service import Speaker, VoiceService

    try:
        from pitap.features.voice.media import clips
    except ModuleNotFoundError as error:
        raise missing_extra(error.name) from None

    folder = Path.cwd()
    service = VoiceService(hub, hub.settings.get(folder).voice, Speaker(folder))
    await service.prepare()
    name = file.name
    if not file.seekable():
        # Some formats, M4A among them, keep their index at the end.
        file = io.BytesIO(file.read(MAX_PIPED_BYTES + 1))
        if file.getbuffer().nbytes > MAX_PIPED_BYTES:
            raise PitapError(f"{name} is larger than 1 GiB. Give at most five minutes of audio.")
    recorded = clips.convert(file, name)
    if recorded.seconds < MIN_SECONDS:
        raise PitapError(
            f"{name} holds less than {MIN_SECONDS} s of audio, which is too short to transcribe."
        )
    notice = await service.retention_notice()
    if notice:
        click.echo(f"pitap: {notice}", err=True)
    return await service.transcribe(recorded.wav)
