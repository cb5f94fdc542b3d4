import contextlib

import pytest
from hypothesis import HealthCheck, settings

from tests.standin import StandIn
from tests.support.fence import fenced
from tests.support.world import World

# The same examples on every run; `--hypothesis-profile=fuzz` searches afresh, and for much longer.
_patient = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, **_patient)
settings.register_profile("fuzz", derandomize=False, max_examples=20_000, **_patient)
settings.load_profile("seeded")


def pytest_configure(config):
    stack = contextlib.ExitStack()
    stack.enter_context(fenced())
    config.add_cleanup(stack.close)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def standin():
    with StandIn() as standin:
        yield standin
    assert not standin.crashes, "\n".join(standin.crashes)


@pytest.fixture
def world(tmp_path, standin):
    with World(tmp_path / "world", standin) as world:
        yield world


@pytest.fixture
def inside(world):
    """The world, with its environment and project folder applied to the test's own process."""
    with world.applied():
        yield world
