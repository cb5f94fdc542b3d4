"""Whether audio works here."""

from pitap.app.hub import Hub
from pitap.cli.doctor.findings import Checks, Finding
from pitap.features.voice.check import check_audio
from pitap.util.errors import PitapError


def local(hub: Hub) -> Checks:
    return {"audio": _audio(hub)}


async def _audio(hub: Hub) -> list[Finding]:
    try:
        return [Finding("ok", await check_audio(hub.settings.get().voice))]
    except PitapError as error:
        return [Finding("note", f"only voice needs it. {error}")]
