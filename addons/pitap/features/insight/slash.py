"""`/openai-stats` and `/openai-why`."""

from pitap.features.insight.actions import stats as stats_actions
from pitap.features.insight.actions import why as why_actions
from pitap.features.insight.groupings import GROUPINGS
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError


@command("openai-stats", "Show turns, cost and speed", [(name, f"By {name}") for name in GROUPINGS])
async def stats(pi: PiSession, text: str) -> None:
    by = text.lower() or "day"
    if by not in GROUPINGS:
        raise UsageError(f"Usage: /openai-stats [{'|'.join(GROUPINGS)}]")
    await pi.show_action(stats_actions.show, by=by)


@command("openai-why", "Explain the last turn: a cache miss, a stall or a failure")
async def why(pi: PiSession, text: str) -> None:
    if text and not text.isdecimal():
        raise UsageError("Usage: /openai-why [TURN], with a number from `pitap log`.")
    await pi.show_action(why_actions.explain, turn=int(text) if text else None)
