"""Waiting for a condition. Deadlines are generous, since they only matter when a test fails."""

import asyncio
import inspect
import time

DEADLINE = 60


def _give_up(condition, what):
    described = what() if callable(what) else what or inspect.getsource(condition).strip()
    return AssertionError(f"Timed out waiting for {described}")


def wait_until(condition, what=None, *, timeout=DEADLINE, interval=0.02):
    """Return the first true result of `condition()`. `what` (text or a function) explains a timeout."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise _give_up(condition, what)
        time.sleep(interval)
    return result


async def eventually(condition, what=None, *, timeout=DEADLINE, interval=0.01):
    """`wait_until` for async tests."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise _give_up(condition, what)
        await asyncio.sleep(interval)
    return result
