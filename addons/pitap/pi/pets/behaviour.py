"""Which frame a pet shows, from pi's events and a clock in milliseconds."""

import random
from collections.abc import Mapping

from pitap.core.pets import Animation
from pitap.core.settings.pets import PetSettings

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


class Behaviour:
    """Follows pi's work at all times, so that a pet woken in the middle of a run joins in."""

    def __init__(self, chance: random.Random | None = None) -> None:
        self._chance = chance or random.Random()
        self._working = False
        self._tools: set[str] = set()
        # A state to play once, and when it was asked for.
        self._failed_at: int | None = None
        self._once: tuple[str, int] | None = None
        self._next_emote: int | None = None
        self._shown = ("", 0)

    def agent_started(self) -> None:
        self._working, self._once, self._failed_at = True, None, None
        self._tools.clear()

    def tool_started(self, call_id: str) -> None:
        self._tools.add(call_id)

    def tool_ended(self, call_id: str, failed: bool, now: int) -> None:
        self._tools.discard(call_id)
        if failed:
            self._failed_at = now

    def agent_ended(self) -> None:
        self._working = False
        self._tools.clear()

    def frame(self, settings: PetSettings, animations: Mapping[str, Animation], now: int) -> tuple[int, int]:
        """The cell to show, and the milliseconds until it is worth asking again."""
        busy = self._working or bool(self._tools)
        if self._failed_at is not None:
            self._once, self._failed_at = (settings.failed_tool_state, self._failed_at), None
        if busy or not settings.idle_emotes:
            self._next_emote = None
        elif self._next_emote is None or now >= self._next_emote:
            if self._next_emote is not None:
                self._once = self._chance.choice([name for name in _EMOTES if name != settings.state]), now
            self._next_emote = now + round(settings.idle_emote_interval * self._chance.uniform(750, 1500))

        if self._once and self._once[0] in animations:
            once, since = self._once
            if now - since < sum(animations[once].milliseconds):
                self._shown = self._once
                return frame_at(animations, once, now - since)
        self._once = None
        state = settings.tool_state if self._tools else settings.thinking_state if busy else settings.state
        if state != self._shown[0]:
            self._shown = state, now
        return frame_at(animations, state, now - self._shown[1])
