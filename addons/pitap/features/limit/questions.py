"""Answers the bridge when a request has failed. bridge/limits.ts asks these in order."""

import time

import msgspec
from msgspec.structs import replace

from pitap.features.limit.causes import Causes
from pitap.features.limit.menu import Menu
from pitap.features.limit.model import Limit
from pitap.features.limit.waiting import Waiting, tell
from pitap.pi.session import PiSession
from pitap.util.periods import soon

# A wait that the user chose lasts at least this long past the reset that they were shown.
_LATE_RESET_SECONDS = 3600


async def identify(pi: PiSession, continued_from: object) -> Limit | None:
    """The limit that refused the request. It carries on the wait that the run has just come from, if any."""
    limit = pi.hub.service(Causes).identify(pi)
    earlier = msgspec.convert(continued_from, Limit | None)
    if limit is None or earlier is None or earlier.gives_up_at is None or not earlier.applies_to(pi):
        return limit
    return replace(
        limit,
        gives_up_at=earlier.gives_up_at,
        is_wait_chosen=earlier.is_wait_chosen,
        relapses=earlier.relapses + 1,
    )


async def decide(pi: PiSession, reached: object) -> Limit | None:
    """Decide what a run does at a limit.

    None ends the run. A limit continues it: after a wait if it has `gives_up_at`, and else at once.
    """
    limit = msgspec.convert(reached, Limit)
    now = time.time()
    # Another extension has moved the session, or the longest wait is over.
    if not limit.applies_to(pi) or (limit.gives_up_at and limit.gives_up_at <= now):
        return None
    if not limit.relapses:
        pi.hub.service(Waiting).alert("limit_reached", limit.describe(now), pi, limit)

    await pi.hub.settings.refresh(pi.folder)
    mode = pi.settings.limit.on_reached
    if limit.can_be_awaited and (mode == "wait" or limit.is_wait_chosen):
        return _wait_unasked(pi, limit)
    if mode != "stop" and pi.tui:
        return await _ask(pi, limit)
    if mode == "ask" and limit.can_be_awaited:
        tell(pi, f"{limit.describe(now)} To have runs wait: `pitap config set limit.on_reached wait`.")
    else:
        tell(pi, limit.describe(now))
    return None


async def wait(pi: PiSession, reached: object) -> None:
    """Answer when the run may send its request."""
    await pi.hub.service(Waiting).hold(pi, msgspec.convert(reached, Limit))


def _wait_unasked(pi: PiSession, limit: Limit) -> Limit:
    now = time.time()
    gives_up_at = limit.gives_up_at or _end_of_longest_wait(pi)
    if not pi.tui:
        tell(pi, f"{limit.describe(now)} Waiting, until {soon(gives_up_at, now)} at the latest.")
    return replace(limit, gives_up_at=gives_up_at)


async def _ask(pi: PiSession, limit: Limit) -> Limit | None:
    # The menu stays for as long as the user takes.
    open_ended = replace(limit, gives_up_at=None)
    choice = await Menu(pi, open_ended).run()
    if choice == "stop":
        return None
    if choice == "send":
        return open_ended
    if choice == "lifted":
        return replace(limit, gives_up_at=limit.gives_up_at or _end_of_longest_wait(pi))
    gives_up_at = max(_end_of_longest_wait(pi), (limit.lifts_at or 0) + _LATE_RESET_SECONDS)
    return replace(limit, gives_up_at=gives_up_at, is_wait_chosen=True)


def _end_of_longest_wait(pi: PiSession) -> float:
    return time.time() + 3600 * pi.settings.limit.longest_wait_hours
