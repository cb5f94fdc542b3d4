import asyncio

import numpy as np
import pytest

from pitap.features.voice import messages
from pitap.features.voice.media import devices
from pitap.features.voice.media.worker import Worker
from tests.support import eventually

pytestmark = pytest.mark.anyio


async def test_a_recording_stops_by_itself_at_five_minutes(monkeypatch):
    class SixMinutesAtOnce:
        dead = lost = closed = False

        def __init__(self, on_block, microphone):
            for block in np.ones((360 * 50, 960), np.int16):
                on_block(block)

        def close(self):
            SixMinutesAtOnce.closed = True

    monkeypatch.setattr(devices, "Stream", SixMinutesAtOnce)
    monkeypatch.setattr(devices, "find", lambda *_: 0)
    reports, orders = [], asyncio.Queue()
    orders.put_nowait(messages.Record(None))
    running = asyncio.create_task(Worker(reports.append).run(orders))
    await eventually(lambda: reports and isinstance(reports[-1], messages.Recorded))
    assert reports[-1].seconds == 300 and SixMinutesAtOnce.closed
    orders.put_nowait(None)
    await running
