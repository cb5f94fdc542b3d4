"""Which frame a pet shows, from pi's events and a clock in milliseconds."""

import random
from collections.abc import Mapping
from typing import NamedTuple

from pitap.features.pets.model import Animation
from pitap.settings.pets import PetSettings

_EMOTES = ("waving", "jumping")


def frame_at(animations: Mapping[str, Animation], state: str, elapsed: int) -> tuple[int, int]:
    """The cell `elapsed` ms into `state` (`idle` if the pet lacks it), and how much longer it shows."""
    entered: dict[str, int] = {}
    while True:
        animation = animations.get(state) or animations["idle"]
        if state in entered:
            # The fallbacks lead round in a circle: skip its whole turns.
            elapsed %= entered[state] - elapsed
            entered.clear()
        entered[state] = elapsed
        for cell, duration in zip(animation.cells, animation.milliseconds, strict=True):
            if elapsed < duration:
                return cell, duration - elapsed
            elapsed -= duration
        state = animation.then or state


class _Playing(NamedTuple):
    """An animation, and when it began."""

    state: str
    since: int


class Behaviour:
    """Chooses the pet's animation from what pi is doing.

    It follows pi's work at all times, so that a pet woken in the middle of a run joins in.
    """

    def __init__(self, chance: random.Random | None = None) -> None:
        self._chance = chance or random.Random()
        self._working = False
        self._running_tools: set[str] = set()
        self._failed_at: int | None = None
        # An animation that interrupts the usual one for a single run.
        self._once: _Playing | None = None
        self._next_emote_at: int | None = None
        self._shown = _Playing("", 0)

    def agent_started(self) -> None:
        self._working = True
        self._once = None
        self._failed_at = None
        self._running_tools.clear()

    def tool_started(self, call_id: str) -> None:
        self._running_tools.add(call_id)

    def tool_ended(self, call_id: str, failed: bool, now: int) -> None:
        self._running_tools.discard(call_id)
        if failed:
            self._failed_at = now

    def agent_ended(self) -> None:
        self._working = False
        self._running_tools.clear()

    def frame(self, settings: PetSettings, animations: Mapping[str, Animation], now: int) -> tuple[int, int]:
        """The cell to show, and the milliseconds until it is worth asking again."""
        if self._failed_at is not None:
            self._once = _Playing(settings.failed_tool_state, self._failed_at)
            self._failed_at = None
        self._schedule_emote(settings, now)

        once = self._once
        if once and once.state in animations and now - once.since < sum(animations[once.state].milliseconds):
            self._shown = once
        else:
            self._once = None
            state = self._usual_state(settings)
            if state != self._shown.state:
                self._shown = _Playing(state, now)
        return frame_at(animations, self._shown.state, now - self._shown.since)

    def _schedule_emote(self, settings: PetSettings, now: int) -> None:
        """While pi is idle, start an emote that is due, and set the time of the next."""
        if self._working or self._running_tools or not settings.idle_emotes:
            self._next_emote_at = None
            return
        if self._next_emote_at is not None:
            if now < self._next_emote_at:
                return
            emotes = [name for name in _EMOTES if name != settings.state]
            self._once = _Playing(self._chance.choice(emotes), now)
        self._next_emote_at = now + round(settings.idle_emote_interval * self._chance.uniform(750, 1500))

    def _usual_state(self, settings: PetSettings) -> str:
        if self._running_tools:
            return settings.tool_state
        if self._working:
            return settings.thinking_state
        return settings.state
