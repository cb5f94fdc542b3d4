import pytest

from tests.support.talk import Talk


@pytest.fixture(autouse=True)
def switched_on(request):
    if "world" in request.fixturenames:
        request.getfixturevalue("world").settings(native={"websocket": True})


@pytest.fixture
def talk(world):
    return Talk(world)
