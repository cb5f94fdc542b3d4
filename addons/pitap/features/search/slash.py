"""`/openai-websearch`."""

from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.pi.typed_tools import run_typed
from pitap.util.errors import UsageError


@command("openai-websearch", "Search the web, and add the cited answer to the session")
async def websearch(pi: PiSession, text: str) -> None:
    if not text:
        raise UsageError("Usage: /openai-websearch <query>")
    await run_typed(pi, "openai_websearch", {"query": text}, "Searching")
