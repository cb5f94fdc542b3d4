"""`/openai-budget`."""

from pitap.features.budget import actions
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError

_BUDGET = [("lift", "Lift the limits that are reached"), ("restore", "End a lift early")]


@command("openai-budget", "Show or lift your spending limits", complete=_BUDGET)
async def budget(pi: PiSession, text: str) -> None:
    match text.lower().split(maxsplit=1):
        case []:
            await pi.show_action(actions.show)
        case ["lift", *duration]:
            await pi.show_action(actions.lift, duration=next(iter(duration), None))
        case ["restore"]:
            await pi.show_action(actions.restore)
        case _:
            raise UsageError("Use /openai-budget [lift [2h] | restore]. `pitap budget set` sets the limits.")
