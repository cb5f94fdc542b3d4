"""`/openai-why` and `/openai-budget`."""

from pitap.core.errors import UsageError
from pitap.pi.attached import Attached
from pitap.pi.command import command

_BUDGET = [("lift", "Lift the limits that are reached"), ("restore", "End a lift early")]


@command("openai-why", "Explain the last turn: a cache miss, a stall or a failure")
async def why(pi: Attached, text: str) -> None:
    await pi.show_action("why.explain", turn=text.strip() or None)


@command("openai-budget", "Show or lift your spending limits", complete=_BUDGET)
async def budget(pi: Attached, text: str) -> None:
    match text.lower().split(maxsplit=1):
        case []:
            await pi.show_action("budget.show")
        case ["lift", *duration]:
            await pi.show_action("budget.lift", duration=next(iter(duration), None))
        case ["restore"]:
            await pi.show_action("budget.restore")
        case _:
            raise UsageError("Use /openai-budget [lift [2h] | restore]. `pitap budget set` sets the limits.")
