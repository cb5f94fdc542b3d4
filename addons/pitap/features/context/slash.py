"""`/openai-context`."""

from pitap.features.context import actions
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError


@command("openai-context", "Show what fills the context, and what it costs")
async def context(pi: PiSession, text: str) -> None:
    if text and not text.isdecimal():
        raise UsageError("Usage: /openai-context [TURN], with a number from `pitap log`.")
    await pi.show_action(actions.context, turn=int(text) if text else None)
