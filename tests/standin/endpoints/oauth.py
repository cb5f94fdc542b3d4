"""Token refresh on auth.openai.com. A refresh token works once, so a second refresher is caught."""

import secrets
from urllib.parse import parse_qsl

from .. import logins
from ..faults import Status
from ..routing import route


class Refreshes:
    def __init__(self):
        self.spent = []  # Refresh tokens, in the order of use.
        self.issued = []  # Access tokens.
        self.account = logins.ACCOUNT


@route("POST", "auth.openai.com/oauth/token")
@route("POST", "auth.openai.com/api/accounts/oauth/token")
async def refresh(request):
    state = request.standin.state(Refreshes)
    form = request.body or dict(parse_qsl(request.content.decode()))
    if (
        form.get("grant_type") != "refresh_token"
        or not form.get("client_id")
        or not form.get("refresh_token")
    ):
        raise Status(400, {"error": "invalid_request"})
    if form["refresh_token"] in state.spent:
        raise Status.error(401, "This refresh token was already used.", code="refresh_token_reused")
    state.spent.append(form["refresh_token"])
    login = logins.CODEX if request.path == "/oauth/token" else logins.SIGNIN
    state.issued.append(logins.invent(login, account=state.account))
    return {
        "access_token": state.issued[-1],
        "refresh_token": f"rt-invented-{secrets.token_hex(8)}",
        "token_type": "Bearer",
        "expires_in": logins.LIFETIME,
        "scope": " ".join(logins.SIGNIN_SCOPES),
    }
