import pytest

from pitap.app.draft import Draft
from pitap.settings import Settings
from pitap.wire.payload import Payload
from pitap.wire.turn import Origin
from tests.support.client import MODEL, encode


@pytest.fixture(scope="session")
def drafted():
    def make(body, transport="sse", **settings):
        origin = Origin("api.openai.com", "api_key", "pi", transport, session="s")
        return Draft(Payload(encode(body)), origin, None, Settings.model_validate(settings), MODEL)

    return make
