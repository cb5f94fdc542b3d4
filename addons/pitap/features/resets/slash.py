"""Banked resets, under the names of both the extensions that had them."""

from typing import Literal

from pitap.features.resets import actions
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError

_WORDS = {
    "list": "The banked resets and their expiry",
    "arm": "Have one redeemed when the limit is next hit",
    "disarm": "Take that back",
    "history": "Past redemptions",
    "retry": "Settle a redemption whose outcome is unknown",
}
_DIALOG_SECONDS = 30


@command("openai-resets", "Redeem a banked reset", list(_WORDS.items()))
@command("codex-redeem", "Redeem a banked reset")
async def resets(pi: PiSession, text: str) -> None:
    match text.lower().split():
        case []:
            await _redeem(pi)
        case ["list"]:
            await pi.show_action(actions.show)
        case ["arm"]:
            await _arm(pi)
        case ["arm", credit]:
            await pi.show_action(actions.arm, credit=credit)
        case ["disarm"]:
            await pi.show_action(actions.disarm)
        case ["history"]:
            await pi.show_action(actions.history)
        case ["retry"]:
            await pi.show_action(actions.retry)
        case _:
            raise UsageError(f"Usage: /openai-resets [{'|'.join(_WORDS)}]")


async def _redeem(pi: PiSession) -> None:
    credit = await choose_credit(pi, "redeem")
    if credit:
        await pi.show_action(actions.redeem, credit=credit)


async def _arm(pi: PiSession) -> None:
    credit = await choose_credit(pi, "arm")
    if credit:
        await pi.show_action(actions.arm, credit=credit)


async def choose_credit(pi: PiSession, purpose: Literal["redeem", "arm"]) -> str | None:
    """The id of the only credit, or of the one that the user picks."""
    credits = (await actions.choices(pi.call(), later=purpose == "arm")).data
    if len(credits) == 1:
        return credits[0].id
    labels = [f"{number}. {credit.label}" for number, credit in enumerate(credits, 1)]
    title = f"Choose a reset to {purpose} for {credits[0].account_name}"
    index = await pi.select(title, labels, _DIALOG_SECONDS)
    if index is None:
        return None
    return credits[index].id
