import pytest

from pitap.core.draft import Draft
from pitap.core.payload import Payload
from pitap.core.settings import Settings
from pitap.core.turn import Origin
from tests.support.client import MODEL, encode


@pytest.fixture(scope="session")
def drafted():
    def make(body, transport="sse", **settings):
        origin = Origin("api.openai.com", "api_key", "pi", transport, session="s")
        return Draft(Payload(encode(body)), origin, None, Settings.model_validate(settings), MODEL)

    return make
