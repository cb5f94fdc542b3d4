"""When a limit counts as lifted, with a clock that can jump."""

import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from pitap.app.hub import Hub
from pitap.features.limit.causes import Causes
from pitap.features.limit.model import Limit
from pitap.features.quota.service import Quota
from pitap.wire.hosts import account_key
from tests.standin import Reset, Status

pytestmark = pytest.mark.anyio
ACCOUNT = account_key("acct-invented")


@pytest.fixture
def sleep(monkeypatch):
    """Moves the wall clock alone, as a machine's sleep does."""
    real = time.time
    slept = []
    monkeypatch.setattr(time, "time", lambda: real() + sum(slept))
    return slept.append


@pytest.fixture
async def has_lifted(inside, standin):
    """Meets a limit that resets in two hours, and gives the function that takes one look at it."""
    async with Hub() as hub:
        standin.limits.use_up()
        await hub.service(Quota).refresh(ACCOUNT)
        lifts_at = standin.limits.primary.reset_at
        limit = Limit("quota", "Reached", "codex", ACCOUNT, "openai-codex", "gpt", time.time(), lifts_at)
        pi = SimpleNamespace(session=hub.sessions.touch("waiting"))

        async def look(**changes):
            await hub.service(Causes).look(pi, limit)
            return hub.service(Causes).has_lifted(pi, replace(limit, **changes))

        yield look


async def test_an_early_reset_is_noticed_without_asking_at_every_look(has_lifted, standin, sleep):
    standin.limits.primary.used_percent = 0
    assert not await has_lifted()
    assert len(standin.seen("/wham/usage")) == 1
    sleep(31)
    assert await has_lifted()
    assert not await has_lifted(relapses=3)


async def test_after_sleep_it_waits_for_the_network(has_lifted, standin, sleep):
    standin.fail("/usage", Reset(), times=None)
    sleep(3 * 3600)
    assert not await has_lifted()
    standin.heal()
    sleep(31)
    assert await has_lifted()


async def test_a_late_reset_is_waited_for(has_lifted, standin, sleep):
    standin.limits.enforced = False
    sleep(7201)
    assert not await has_lifted()
    standin.limits.primary.used_percent = 0
    sleep(6)
    assert await has_lifted()


async def test_the_reset_time_has_to_do_when_the_endpoint_refuses(has_lifted, standin, sleep):
    standin.fail("/usage", Status(403), times=None)
    sleep(3600)
    assert not await has_lifted()
    sleep(3601)
    assert await has_lifted()
