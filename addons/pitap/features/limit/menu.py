"""Asks the user how a run should go on from a limit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from pitap.features.budget import actions as budget_actions
from pitap.features.limit import api_key
from pitap.features.limit.model import Limit
from pitap.features.limit.waiting import Waiting
from pitap.features.quota.service import Quota
from pitap.features.resets import actions as reset_actions
from pitap.features.resets.judging import workspace_blocks
from pitap.features.resets.slash import choose_credit
from pitap.pi.session import PiSession
from pitap.util.errors import PitapError
from pitap.util.text import plain

# `lifted`: the limit has gone meanwhile. `send`: the request is worth sending at once.
Choice = Literal["wait", "lifted", "send", "stop"]
# What picking a line does. None leads back to the menu.
_Way = Callable[[], Awaitable[Choice | None]]

# The menu opens without the banked resets if listing them takes longer.
_LISTING_TIMEOUT_SECONDS = 5


class Menu:
    """The ways on from one limit. Waiting comes first, so that a stray Enter spends nothing."""

    def __init__(self, pi: PiSession, limit: Limit) -> None:
        self._pi = pi
        self._limit = limit

    async def run(self) -> Choice:
        """Ask until the user has chosen, or the limit has lifted."""
        while True:
            way = await self._pick(await self._ways())
            try:
                choice = await way()
            except PitapError as error:
                self._pi.notify(str(error), "error")
                continue
            if choice:
                return choice

    async def _ways(self) -> dict[str, _Way]:
        ways: dict[str, _Way] = {}
        if self._limit.can_be_awaited:
            ways["Wait for the reset, then go on"] = _choosing("wait")
        else:
            ways["Try again"] = _choosing("send")
        banked = await self._count_banked_resets()
        if banked:
            ways[f"Redeem a banked reset (you have {banked})"] = self._redeem
        if self._limit.kind == "budget":
            ways["Lift the budget until it resets"] = self._lift_budget
        offer = await api_key.find_offer(self._pi)
        if offer:
            ways[offer.label] = lambda: self._use_api_key(offer)
        ways["Stop"] = _choosing("stop")
        return ways

    async def _pick(self, ways: dict[str, _Way]) -> _Way:
        """Show the menu, and take it away again if the limit lifts."""
        pi = self._pi
        title = plain(self._limit.describe(time.time()))
        asking = asyncio.ensure_future(pi.link.ask("limit_menu", title, list(ways)))
        lifting = asyncio.ensure_future(pi.hub.service(Waiting).until_lifted(pi, self._limit))
        try:
            await asyncio.wait([asking, lifting], return_when=asyncio.FIRST_COMPLETED)
            if asking.done():
                return ways.get(asking.result(), _choosing("stop"))
            pi.link.tell("close_limit_menu")
            await asking
            if lifting.result():
                return self._go_on_unasked
            return _choosing("stop")
        finally:
            asking.cancel()
            lifting.cancel()

    async def _go_on_unasked(self) -> Choice:
        """A subscription's run goes on by itself. A new day's dollars are not spent without a yes."""
        if self._limit.login != "api_key":
            return "lifted"
        if await self._pi.confirm("Your budget allows turns again. Go on with the run?"):
            return "lifted"
        return "stop"

    async def _count_banked_resets(self) -> int:
        """The credits that can be redeemed now, if a reset would lift this limit."""
        limit = self._limit
        reading = self._pi.hub.service(Quota).latest(limit.account)
        if limit.kind != "quota" or reading is None or workspace_blocks(reading):
            return 0
        if reading.allowance(limit.model) is not reading.main:
            return 0
        with suppress(PitapError, TimeoutError):
            async with asyncio.timeout(_LISTING_TIMEOUT_SECONDS):
                return len((await reset_actions.choices(self._pi.call())).data)
        return 0

    async def _redeem(self) -> Choice | None:
        pi = self._pi
        credit = await choose_credit(pi, "redeem")
        if credit is None:
            return None
        reply = await pi.run(reset_actions.redeem, credit=credit)
        if reply is None:
            return None
        # A note, since the next notice would take the place of this one.
        pi.note(await reply.text(pi.text_width, pi.color))
        allowance = pi.hub.service(Quota).allowance(self._limit.account, self._limit.model)
        if allowance and not allowance.reached:
            return "send"
        return None

    async def _lift_budget(self) -> Choice | None:
        pi = self._pi
        if not await pi.confirm("Lift the budget? Every session can then spend past it until it resets."):
            return None
        await pi.show_action(budget_actions.lift)
        return "send"

    async def _use_api_key(self, offer: api_key.Offer) -> Choice | None:
        if not await self._pi.confirm(offer.question):
            return None
        await api_key.switch(self._pi, offer, self._limit)
        return "send"


def _choosing(choice: Choice) -> _Way:
    async def choose() -> Choice:
        return choice

    return choose
