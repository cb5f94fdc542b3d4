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
    """How often one kind of thing went wrong, and the latest time that it did."""

    count: int = 0
    message: str = ""
    at: float = 0.0


class Faults:
    """Counts what went wrong, by kind, for `pitap status`. Safe to call from any thread."""

    def __init__(self) -> None:
        self.by_kind: dict[str, Fault] = {}

    def report(self, kind: str, cause: str | BaseException) -> None:
        """Count a fault, and log it unless it repeats the last one of its kind."""
        if isinstance(cause, str | PitapError):
            message = str(cause)
        else:
            message = describe(cause)
        if message != self.by_kind.get(kind, Fault()).message:
            logger.warning("%s: %s", kind, message)
        self.count(kind, message)

    def count(self, kind: str, message: str) -> None:
        """Count a fault that has been logged already."""
        fault = self.by_kind.setdefault(kind, Fault())
        fault.count += 1
        fault.message = message
        fault.at = time.time()


def describe(error: BaseException) -> str:
    """The kind and place of an unexpected error. Its text is left out: it may quote a prompt or a token."""
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    kind = type(error).__name__
    if frame is None:
        return kind
    return f"{kind} in {frame.tb_frame.f_globals.get('__name__')}, line {frame.tb_lineno}"


def unexpected_failure(error: BaseException) -> str:
    """What the user is told of an error that is no PitapError."""
    return f"pitap failed unexpectedly: {describe(error)}"


class Signal[**P]:
    """Tells its listeners of an event.

    They run at once on the event loop, so they must be quick; slow work goes to `hub.spawn`.
    """

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._listeners: tuple[Callable[P, object], ...] = ()

    def connect(self, listener: Callable[P, object]) -> Callable[[], None]:
        """Add a listener, and return the function that removes it."""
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
