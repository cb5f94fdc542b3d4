"""The tier commands, and the key for Fast."""

import time

from pitap.app.actions import tier as tier_actions
from pitap.app.prices.notes import price_note
from pitap.app.tiers.choosing import SessionScope
from pitap.app.tiers.tiering import Tiering
from pitap.pi.command import command, shortcut, switch
from pitap.pi.session import PiSession
from pitap.settings.tier import Tier
from pitap.util.errors import UsageError
from pitap.util.text import format_duration

_TIERS: dict[Tier, str] = {
    "standard": "The usual speed and price.",
    "fast": "Quicker, at a higher price.",
    "ultrafast": "Quickest, at the highest price. It states the price and asks first.",
    "flex": "Cheaper, and answers can take minutes.",
    "off": "pitap sets no tier.",
}
_WORDS = ["on", "off", "status"]
_REACH = {
    "session": "this session",
    "project": "this project",
    "global": "every session that has no tier of its own",
}


@command("openai-tier", "Show or choose this session's service tier", list(_TIERS.items()))
async def tier(pi: PiSession, text: str) -> None:
    if not text:
        _report(pi)
        return
    word, _, rest = text.lower().partition(" ")
    if word not in _TIERS:
        raise UsageError(f"Usage: /openai-tier [{'|'.join(_TIERS)}] [30m]")
    duration = rest.strip().removeprefix("for ")
    if await pi.run(tier_actions.set, tier=word, duration=duration or None):
        _report(pi)


@command("fast", "Switch Fast on or off", _WORDS)
async def fast(pi: PiSession, text: str) -> None:
    await _switch(pi, "fast", text)


@shortcut(lambda settings: settings.pi.fast_keys)
async def fast_key(pi: PiSession) -> None:
    await _switch(pi, "fast", "")


@command("ultrafast", "Switch Ultrafast on or off for this session", _WORDS)
async def ultrafast(pi: PiSession, text: str) -> None:
    await _switch(pi, "ultrafast", text)


@command("flex", "Switch Flex on or off for this session", _WORDS)
async def flex(pi: PiSession, text: str) -> None:
    await _switch(pi, "flex", text)


async def _switch(pi: PiSession, tier: Tier, text: str) -> None:
    word = text.lower()
    is_on = SessionScope(pi.hub, pi.session).tier == tier
    if word == "status" or switch(word, is_on, f"/{tier} [on|off|status]") == is_on:
        _report(pi)
        return
    default = tier == "fast" and _fast_switches_default(pi)
    if await pi.run(tier_actions.toggle, tier=tier, default=default, only_off=word == "off"):
        _report(pi)


def _fast_switches_default(pi: PiSession) -> bool:
    """Whether the user asked for that, and this session would follow the default."""
    source = pi.hub.service(Tiering).choice(pi.session, pi.folder).source
    return pi.settings.pi.persist_tier and source == "global"


def _report(pi: PiSession) -> None:
    """Say which tier applies to this session, and where else."""
    tiering = pi.hub.service(Tiering)
    decision = tiering.for_session(pi.session)
    name = decision.requested.title()
    if decision.requested == "off":
        pi.notify("The tier is off: pitap sets none.")
        return
    if decision.inactive:
        pi.notify(f"{name} is requested but inactive: {decision.inactive}.", "warning")
        return
    choice = tiering.choice(pi.session, pi.folder)
    reach = _REACH[choice.source]
    if choice.until:
        reach += f", for {format_duration(choice.until - time.time())}"
    note = price_note(decision.requested, pi.hub.settings.get(), pi.session)
    pi.notify(f"{name} is on for {reach}. {note}".strip())
