"""A company's gateway to the Responses API, which has a path and keys of its own."""

from ..faults import Status
from ..logins import API_KEY
from ..routing import API_HOSTS, route
from .responses import over_http

HOST = "gateway.example.test"
KEY = "gw-invented"


@route("POST", f"{HOST}/team/openai/responses", logins=())
async def responses(turn):
    if turn.token != KEY:
        raise Status.error(401, "The gateway does not know this key.", code="invalid_api_key")
    turn.login = API_KEY
    turn.host = API_HOSTS[0]
    return await over_http(turn)
