"""Banked resets, under the names of both the extensions that had them."""

from typing import Any

from pitap.app.action import Action
from pitap.features.resets import actions
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError

_RESETS: dict[str, tuple[Action[..., Any], str]] = {
    "list": (actions.show, "The banked resets and their expiry"),
    "history": (actions.history, "Past redemptions"),
    "retry": (actions.retry, "Settle a redemption whose outcome is unknown"),
}
_DIALOG_SECONDS = 30


@command("openai-resets", "Redeem a banked reset", [(word, what) for word, (_, what) in _RESETS.items()])
@command("codex-redeem", "Redeem a banked reset")
async def redeem(pi: PiSession, text: str) -> None:
    if text.lower() in _RESETS:
        await pi.show_action(_RESETS[text.lower()][0])
        return
    if text:
        raise UsageError(f"Usage: /openai-resets [{'|'.join(_RESETS)}]")
    reply = await pi.run(actions.choices)
    assert reply
    credits = reply.data
    chosen = 0
    if len(credits) > 1:
        labels = [f"{number}. {credit['label']}" for number, credit in enumerate(credits, 1)]
        title = f"Choose a reset to redeem for {credits[0]['account_name']}"
        index = await pi.select(title, labels, _DIALOG_SECONDS)
        if index is None:
            return
        chosen = index
    await pi.show_action(actions.redeem, credit=credits[chosen]["id"])
