"""Quota and banked resets, under the names of both the extensions that had them."""

from pitap.core.errors import UsageError
from pitap.pi.attached import Attached
from pitap.pi.command import command

_RESETS = {
    "list": ("resets.show", "The banked resets and their expiry"),
    "history": ("resets.history", "Past redemptions"),
    "retry": ("resets.retry", "Settle a redemption whose outcome is unknown"),
}
_DIALOG_SECONDS = 30


@command("openai-usage", "Show the subscription's usage")
@command("codex-usage", "Show the subscription's usage")
async def usage(pi: Attached, text: str) -> None:
    await pi.show_action("usage.show", refresh=True)


@command("openai-resets", "Redeem a banked reset", [(word, what) for word, (_, what) in _RESETS.items()])
@command("codex-redeem", "Redeem a banked reset")
async def redeem(pi: Attached, text: str) -> None:
    if text.lower() in _RESETS:
        await pi.show_action(_RESETS[text.lower()][0])
        return
    if text:
        raise UsageError(f"Usage: /openai-resets [{'|'.join(_RESETS)}]")
    reply = await pi.run("resets.choices")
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
    await pi.show_action("resets.redeem", credit=credits[chosen]["id"])
