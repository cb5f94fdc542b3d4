import contextlib
import os

import pytest
from hypothesis import HealthCheck, settings

from pitap.app.hub import Hub
from tests.standin import StandIn
from tests.support.fence import fenced
from tests.support.tools import Kit
from tests.support.world import World

# The same examples on every run; `--hypothesis-profile=fuzz` searches afresh, and for much longer.
_patient = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, **_patient)
settings.register_profile("fuzz", derandomize=False, max_examples=3000, **_patient)
settings.load_profile("seeded")

_UNFENCED = pytest.StashKey[dict]()


def pytest_configure(config):
    # An xdist worker is born inside the fence, so it is told what was outside.
    config.stash[_UNFENCED] = getattr(config, "workerinput", {}).get("unfenced") or dict(os.environ)
    stack = contextlib.ExitStack()
    stack.enter_context(fenced())
    config.add_cleanup(stack.close)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["unfenced"] = node.config.stash[_UNFENCED]


@pytest.fixture(scope="session")
def registry(pytestconfig):
    """The caller's own environment, for package installers alone. pitap and pi never get it."""
    return _Unprinted(pytestconfig.stash[_UNFENCED])


class _Unprinted(dict):
    """pytest prints a failed test's arguments, and a real environment can hold secrets."""

    def __repr__(self):
        return "<the caller's environment>"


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
def relayed(world):
    """Has pitap pass requests on by the client's own transport, for a test that is about that relay."""
    world.settings(native={"websocket": False})


@pytest.fixture
def inside(world):
    """The world, with its environment and project folder applied to the test's own process."""
    with world.applied():
        yield world


@pytest.fixture
async def kit(inside, anyio_backend):
    """The tools in the test's own process."""
    async with Hub() as hub:
        yield Kit(hub, inside)
