"""`/openai-why`."""

from pitap.features.insight.actions import why as why_actions
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError


@command("openai-why", "Explain the last turn: a cache miss, a stall or a failure")
async def why(pi: PiSession, text: str) -> None:
    if text and not text.isdecimal():
        raise UsageError("Usage: /openai-why [TURN], with a number from `pitap log`.")
    await pi.show_action(why_actions.explain, turn=int(text) if text else None)
