"""`/openai-image`."""

import re

from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.pi.typed_tools import run_typed
from pitap.util.errors import UsageError

# A picture as pi's file completion writes it: @otter.png, or @"an otter.png".
_SUFFIX = r"\.(?:png|jpe?g|webp|gif)"
_REFERENCE = re.compile(rf'(?<!\S)@(?:"([^"\n]+{_SUFFIX})"|(\S+{_SUFFIX})\b)', re.IGNORECASE)


@command("openai-image", "Generate an image from a prompt, or edit an @file")
async def image(pi: PiSession, text: str) -> None:
    references = [quoted or bare for quoted, bare in _REFERENCE.findall(text)]
    prompt = _REFERENCE.sub("", text).strip()
    if not prompt:
        raise UsageError("Usage: /openai-image <prompt> [@reference.png]")
    await run_typed(pi, "openai_image", {"prompt": prompt, "images": references}, "Generating the image")
