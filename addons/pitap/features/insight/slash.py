"""`/openai-stats` and `/openai-why`."""

from typing import get_args

from pitap.features.insight.actions import stats as stats_actions
from pitap.features.insight.actions import why as why_actions
from pitap.features.insight.reports import Grouping
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError

_GROUPINGS: dict[str, Grouping] = {name: name for name in get_args(Grouping)}


@command("openai-stats", "Show turns, cost and speed", [(name, f"By {name}") for name in _GROUPINGS])
async def stats(pi: PiSession, text: str) -> None:
    by = _GROUPINGS.get(text.lower() or "day")
    if not by:
        raise UsageError(f"Usage: /openai-stats [{'|'.join(_GROUPINGS)}]")
    await pi.show_action(stats_actions.show, by=by)


@command("openai-why", "Explain the last turn: a cache miss, a stall or a failure")
async def why(pi: PiSession, text: str) -> None:
    if text and not text.isdecimal():
        raise UsageError("Usage: /openai-why [TURN], with a number from `pitap log`.")
    await pi.show_action(why_actions.explain, turn=int(text) if text else None)
