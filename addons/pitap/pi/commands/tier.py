"""The tier commands, and the key for Fast."""

from pitap.app.tiering import Tiering
from pitap.core.errors import UsageError
from pitap.core.settings.tier import Tier
from pitap.core.tiers import PRICE_NOTES
from pitap.pi.attached import Attached
from pitap.pi.command import command, shortcut, switch
from pitap.pi.tiers import SessionTiers

_TIERS: dict[Tier, str] = {
    "standard": "The usual speed and price.",
    **PRICE_NOTES,
    "off": "Leave requests untouched.",
}


@command("openai-tier", "Show or choose this session's service tier", list(_TIERS.items()))
async def tier(pi: Attached, text: str) -> None:
    tiers = pi.hub.service(SessionTiers)
    word, _, rest = text.lower().partition(" ")
    chosen = next((tier for tier in _TIERS if tier == word), None)
    if not text:
        pi.notify(tiers.describe(pi))
    elif chosen:
        await tiers.choose(pi, chosen, rest.strip().removeprefix("for ") or None)
    else:
        raise UsageError(f"Usage: /openai-tier [{'|'.join(_TIERS)}] [30m]")


@command("fast", "Switch Fast on or off", ["on", "off"])
async def fast(pi: Attached, text: str) -> None:
    await _toggle(pi, "fast", text)


@shortcut(lambda settings: settings.pi.fast_keys)
async def fast_key(pi: Attached) -> None:
    await _toggle(pi, "fast", "")


@command("ultrafast", "Switch Ultrafast on or off for this session", ["on", "off"])
async def ultrafast(pi: Attached, text: str) -> None:
    await _toggle(pi, "ultrafast", text)


@command("flex", "Switch Flex on or off for this session", ["on", "off"])
async def flex(pi: Attached, text: str) -> None:
    await _toggle(pi, "flex", text)


async def _toggle(pi: Attached, tier: Tier, text: str) -> None:
    tiers = pi.hub.service(SessionTiers)
    is_on = pi.hub.service(Tiering).choice(pi.session, pi.folder).tier == tier
    if switch(text, is_on, f"/{tier} [on|off]"):
        await tiers.choose(pi, tier)
    elif is_on:
        # Ultrafast and Flex never touch the default, on the way out either.
        await tiers.choose(pi, "standard", persist=tier == "fast")
    else:
        pi.notify(tiers.describe(pi))
