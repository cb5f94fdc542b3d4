import asyncio

import pytest

from pitap.app.hub import Hub

pytestmark = pytest.mark.anyio


async def test_a_timer_outlives_a_failed_step_and_can_be_woken(inside):
    steps = asyncio.Queue()

    async def step():
        steps.put_nowait(None)
        raise ValueError("a prompt")

    async with Hub() as hub:
        wake = hub.every(3600, step, "timer")
        await steps.get()
        wake()
        await steps.get()
        assert hub.faults.by_kind["timer"].count == 2


async def test_a_step_can_choose_its_own_pause(inside):
    steps = asyncio.Queue()

    async def step():
        steps.put_nowait(None)
        return 0.001

    async with Hub() as hub:
        hub.every(3600, step, "timer")
        for _ in range(3):
            await asyncio.wait_for(steps.get(), 60)
        assert not hub.faults.by_kind
