"""What the footer has to say of a session, apart from its speed."""

import re
import time
from collections.abc import Callable, Iterable

from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.quota.footer import footer_parts
from pitap.app.quota.forecasts import Forecasts
from pitap.app.signals import Signal
from pitap.app.tiering import Tiering
from pitap.core.settings.tier import Tier
from pitap.core.text import format_duration
from pitap.pi.attached import Attached
from pitap.pi.line import DIM, GREEN, RED, YELLOW, Ink, Piece
from pitap.pi.traffic import Traffic

_TIERS: dict[Tier, tuple[str, Ink]] = {
    "standard": ("Standard", DIM),
    "fast": ("» Fast", YELLOW),
    "ultrafast": ("⚡ Ultrafast", (0xA8, 0x6F, 0xE0)),
    "flex": ("≈ Flex", GREEN),
}
_LEVELS: dict[str, Ink] = {"low": YELLOW, "critical": RED}
_COUNTDOWN = re.compile(r"( \d+[dhms])+$")


class FooterSources:
    """The sources of the footer's pieces. Get it with `hub.service(FooterSources)`.

    A source is asked at each drawing of the footer, so it only reads memory.
    """

    def __init__(self, hub: Hub) -> None:
        self.sources: list[Callable[[Attached], Iterable[Piece]]] = [tier, quota]
        # Send this when a source has something new.
        self.changed = Signal[[]](hub.faults)
        for signal in (hub.service(Quota).changed, hub.service(Forecasts).changed):
            signal.connect(lambda _: self.changed.send())


def tier(pi: Attached) -> Iterable[Piece]:
    if cause := pi.part(Traffic).bypass:
        yield Piece([f"pitap is bypassed: {cause}", "pitap is bypassed"], RED, weight=100)
        return
    tiering = pi.hub.service(Tiering)
    decision = tiering.for_session(pi.session)
    if decision.requested == "off" or pi.session.login is None:
        return
    if decision.inactive:
        yield Piece([f"{decision.requested.title()} inactive"], weight=90)
        return
    label, ink = _TIERS[decision.requested]
    until = tiering.choice(pi.session, pi.folder).until
    timed = [f"{label} for {format_duration(until - time.time())}"] if until else []
    yield Piece([*timed, label], ink, weight=90)


def quota(pi: Attached) -> Iterable[Piece]:
    for place, (text, level) in enumerate(footer_parts(pi.hub, pi.session)):
        weight = (80 if level in _LEVELS else 60) - place
        yield Piece([text, _COUNTDOWN.sub("", text)], _LEVELS.get(level, DIM), weight)
