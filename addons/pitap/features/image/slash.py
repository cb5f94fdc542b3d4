"""`/openai-image`."""

from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.pi.typed_tools import run_typed
from pitap.util.errors import UsageError


@command("openai-image", "Generate an image from a prompt")
async def image(pi: PiSession, text: str) -> None:
    if not text:
        raise UsageError("Usage: /openai-image <prompt>")
    await run_typed(pi, "openai_image", {"prompt": text}, "Generating the image")
