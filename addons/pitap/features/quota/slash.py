"""Quota, under the names of both the extensions that showed it."""

from pitap.features.quota import actions
from pitap.pi.command import command
from pitap.pi.session import PiSession


@command("openai-usage", "Show the subscription's usage")
@command("codex-usage", "Show the subscription's usage")
async def usage(pi: PiSession, text: str) -> None:
    await pi.show_action(actions.show, refresh=True)
