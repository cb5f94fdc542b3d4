import pytest

from tests.support.talk import Talk


@pytest.fixture
def talk(world):
    return Talk(world)
