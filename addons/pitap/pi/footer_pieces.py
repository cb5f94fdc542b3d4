"""What the footer says of a session's tier."""

import time
from collections.abc import Iterable

from pitap.app.tiers.tiering import Tiering
from pitap.pi.line import DIM, GREEN, RED, YELLOW, Ink, Piece
from pitap.pi.session import PiSession
from pitap.pi.traffic import Traffic
from pitap.settings.tier import Tier
from pitap.util.text import format_duration

_TIERS: dict[Tier, tuple[str, Ink]] = {
    "standard": ("Standard", DIM),
    "fast": ("» Fast", YELLOW),
    "ultrafast": ("⚡ Ultrafast", (0x9A, 0x60, 0xD8)),
    "flex": ("≈ Flex", GREEN),
}


def tier_pieces(pi: PiSession) -> Iterable[Piece]:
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
    timed = []
    if until:
        timed.append(f"{label} for {format_duration(until - time.time())}")
    yield Piece([*timed, label], ink, weight=90)
