"""A session's tokens per second and TTFT, as the footer and the working line show them."""

import itertools
import time

from pitap.pi.facts import Event
from pitap.pi.line import Piece, Rgb, legible
from pitap.pi.meter import SpeedMeter
from pitap.pi.session import PiSession
from pitap.settings.pi import SpeedSettings

_COLOR_SCALE: list[tuple[float, Rgb]] = [
    (15, (0xE5, 0x48, 0x4D)),
    (27.5, (0xE5, 0xC0, 0x1B)),
    (40, (0x1A, 0xAA, 0x13)),
    (75, (0x4D, 0xC5, 0xDC)),
    (100, (0x73, 0x48, 0x8B)),
]


class SpeedDisplay:
    """Feeds a session's events to its meter, and words the figures."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self.meter = SpeedMeter()
        # What /tps has changed for this session.
        self.overrides: dict[str, bool] = {}
        # pi's clock less ours.
        self._clock_offset = 0.0
        pi.events.connect(self._take)

    @property
    def options(self) -> SpeedSettings:
        options = self._pi.settings.footer.tps
        if self.overrides:
            return options.model_copy(update=self.overrides)
        return options

    def pieces(self, *, ttft: bool) -> list[Piece]:
        """The figures that have been measured, for a line of the footer."""
        pieces = []
        rate = self.meter.rate(time.monotonic() + self._clock_offset)
        if rate is not None:
            pieces.append(Piece([f"{rate:.1f} tok/s"], legible(color_of(rate)), weight=40))
        if ttft and self.meter.ttft is not None:
            pieces.append(Piece([f"TTFT {format_wait(self.meter.ttft)}"], weight=20))
        return pieces

    def _take(self, event: Event) -> None:
        if event.at:
            self._clock_offset = event.at - time.monotonic()
            self.meter.take(event)


def format_wait(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s"


def color_of(rate: float) -> Rgb:
    """The colour of a speed, blended from the two nearest on the scale."""
    for (low, start), (high, end) in itertools.pairwise(_COLOR_SCALE):
        if rate < high:
            share = max(0, rate - low) / (high - low)
            red, green, blue = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
            return red, green, blue
    return _COLOR_SCALE[-1][1]
