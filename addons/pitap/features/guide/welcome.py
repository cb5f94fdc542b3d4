"""What is on in a session, what its login lacks, and how to get that."""

from pitap.app.tiers.names import tier_name
from pitap.app.tiers.tiering import Tiering
from pitap.pi.session import PiSession
from pitap.wire.hosts import LOGIN_NAMES

_CODEX_FEATURES = "Quota, banked resets, images, web search and voice"


async def welcome(pi: PiSession) -> str:
    """A few lines for someone who has never seen pitap."""
    lines = [_what_is_on(pi), await _what_is_lacking(pi), "/pitap is the menu of everything."]
    return "\n".join(filter(None, lines))


def _what_is_on(pi: PiSession) -> str:
    login = pi.session.login
    if login is None:
        return "pitap is running, but works on OpenAI's models, and this is not one. /model switches."
    opening = f"pitap is on, with your {LOGIN_NAMES[login]}: it records the cost and speed of each turn."
    tier = pi.hub.service(Tiering).choice(pi.session, pi.folder).tier
    if tier == "off":
        return f"{opening}\nIt sets no tier until you choose one: /fast is quicker, at a higher price."
    return f"{opening}\nThe tier is {tier_name(tier)}; /openai-tier changes it."


async def _what_is_lacking(pi: PiSession) -> str | None:
    if pi.session.login == "codex":
        lines = [f"{_CODEX_FEATURES} are available. Flex needs an API key: /login openai."]
    elif "codex" in await pi.call().logins():
        lines = [f"{_CODEX_FEATURES} use your Codex login. /model has its models, under openai-codex."]
    else:
        return f"{_CODEX_FEATURES} need a ChatGPT plan: /login openai-codex."
    if pi.settings.resets.auto_redeem != "off":
        lines.append("A banked reset about to expire is redeemed for you; /openai-settings stops that.")
    return "\n".join(lines)
