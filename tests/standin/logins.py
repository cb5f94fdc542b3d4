"""Invented credentials of the three kinds, and the check that every endpoint shares."""

import base64
import json
import secrets
import time

from .faults import Status

API_KEY, SIGNIN, CODEX = "api_key", "signin", "codex"
ACCOUNT = "acct-invented"
AUTH_CLAIM = "https://api.openai.com/auth"
PROFILE_CLAIM = "https://api.openai.com/profile"
RESIDENCY_HEADER = "x-openai-internal-codex-residency"
SIGNIN_SCOPES = [
    "openid",
    "profile",
    "email",
    "offline_access",
    "resource.invoke",
    "chatgpt.tokens.use.direct",
]
LIFETIME = 10 * 86400


def _jwt(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    encoded = (base64.urlsafe_b64encode(part).rstrip(b"=").decode() for part in parts)
    return ".".join([*encoded, f"invented{secrets.token_hex(12)}"])


def _claims(token):
    try:
        return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except IndexError, ValueError:
        return None


def invent(
    login, *, account=ACCOUNT, plan="plus", expires_in=LIFETIME, email="dev@example.test", region=None
):
    """A new bearer token that the stand-in takes for a login of this kind."""
    expiry = {"exp": int(time.time() + expires_in)}
    if login == API_KEY:
        return f"sk-invented-{secrets.token_hex(16)}"
    if login == SIGNIN:
        return _jwt({"aud": "https://api.openai.com/v1"} | expiry)
    owner = {"chatgpt_account_id": account, "chatgpt_plan_type": plan, "chatgpt_user_id": "user-invented"}
    owner["chatgpt_compute_residency"] = region or "no_constraint"
    return _jwt({AUTH_CLAIM: owner, PROFILE_CLAIM: {"email": email}} | expiry)


def identify(token):
    """The kind of login and its ChatGPT account; either may be None."""
    if token.startswith("sk-"):
        return API_KEY, None
    if (claims := _claims(token)) is None:
        return None, None
    account = claims.get(AUTH_CLAIM, {}).get("chatgpt_account_id")
    return (CODEX if account else SIGNIN), account


def check(request, allowed):
    """Refuse a request unless it carries a live login of an allowed kind."""
    at_home = (request.login == CODEX) == (request.host == "chatgpt.com")
    if request.login == SIGNIN and at_home and SIGNIN not in allowed:
        code = "subscription_sharing_route_not_supported"
        raise Status.error(403, "This route is not available with a ChatGPT sign-in.", code=code)
    if request.login not in allowed:
        raise Status.error(401, "These credentials are not valid here.", code="invalid_api_key")
    expiry = (_claims(request.token) or {}).get("exp", float("inf"))
    if request.token in request.standin.revoked or expiry < time.time():
        codes = {API_KEY: "invalid_api_key", SIGNIN: "subscription_sharing_invalid_user"}
        code = codes.get(request.login, "token_expired")
        raise Status.error(401, "These credentials have expired or were revoked.", code=code)
    if request.login == CODEX and request.headers.get("chatgpt-account-id") != request.account:
        raise Status(401, {"detail": "chatgpt-account-id does not match the token"})
    if request.login == CODEX and request.headers.get(RESIDENCY_HEADER) != _region(request.token):
        raise Status(401, {"detail": "This workspace may not be used from here."})


def _region(token):
    region = _claims(token)[AUTH_CLAIM].get("chatgpt_compute_residency")
    return None if region == "no_constraint" else region
