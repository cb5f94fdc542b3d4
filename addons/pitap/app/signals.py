"""Signals, whose listeners cannot fail their sender, and the count of faults. See `hooks` for the list."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pitap.util.errors import PitapError

logger = logging.getLogger(__name__)


@dataclass
class Fault:
    count: int = 0
    message: str = ""
    at: float = 0.0


class Faults:
    """Counts what went wrong, by kind, for `pitap status`. Safe to call from any thread."""

    def __init__(self) -> None:
        self.by_kind: dict[str, Fault] = {}

    def report(self, kind: str, cause: str | BaseException) -> None:
        message = str(cause) if isinstance(cause, str | PitapError) else describe(cause)
        if message != self.by_kind.get(kind, Fault()).message:
            logger.warning("%s: %s", kind, message)
        self.count(kind, message)

    def count(self, kind: str, message: str) -> None:
        """For what has been logged already."""
        fault = self.by_kind.setdefault(kind, Fault())
        fault.count, fault.message, fault.at = fault.count + 1, message, time.time()


def describe(error: BaseException) -> str:
    """The kind and place of an unexpected error. Its text is left out: it may quote a prompt or a token."""
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" in {frame.tb_frame.f_globals.get('__name__')}, line {frame.tb_lineno}" if frame else ""
    return f"{type(error).__name__}{place}"


class Signal[**P]:
    """Listeners run at once on the event loop, so they must be quick; slow work goes to `hub.spawn`."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._listeners: tuple[Callable[P, object], ...] = ()

    def connect(self, listener: Callable[P, object]) -> Callable[[], None]:
        """Returns the function that disconnects."""
        self._listeners += (listener,)

        def disconnect() -> None:
            self._listeners = tuple(other for other in self._listeners if other is not listener)

        return disconnect

    def send(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in self._listeners:
            try:
                listener(*args, **kwargs)
            except Exception as error:
                self._faults.report("observer", error)


@dataclass(frozen=True)
class Notice:
    """Something to tell the user: in one session, or in all of them."""

    text: str
    session: str | None = None
    level: Literal["info", "warning", "error"] = "warning"


AlertEvent = Literal[
    "limit_reached",
    "limit_lifted",
    "wait_given_up",
    "quota_low",
    "quota_running_out",
    "credits_in_use",
    "cache_switch",
    "cache_misses",
    "reset_expiring",
    "reset_attempted",
    "budget",
    "test",
]


@dataclass(frozen=True)
class Alert:
    """Something worth reaching the user for while they are not looking at pi."""

    event: AlertEvent
    text: str
    session: str | None = None
    # Figures for the user's own command.
    details: Mapping[str, str | float | None] = field(default_factory=dict)
