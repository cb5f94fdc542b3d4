"""What a login's token says about itself. The service checks the signature; pitap only reads."""

import base64
from dataclasses import dataclass
from typing import Any

from pitap.util.fields import member, name, number, parse_object, text
from pitap.wire.hosts import account_key

_AUTH = "https://api.openai.com/auth"
_PROFILE = "https://api.openai.com/profile"
_RESIDENCY_CLAIMS = ("chatgpt_data_residency", "chatgpt_compute_residency")


@dataclass(frozen=True)
class Claims:
    """The claims of a token. All are None for an API key."""

    account_id: str | None
    email: str | None
    plan: str | None
    # The region that the workspace is pinned to, which every call has to repeat.
    residency: str | None
    expires_at: float | None

    @property
    def account(self) -> str | None:
        return account_key(self.account_id) if self.account_id else None


def claims_of(token: str) -> Claims:
    payload = _payload(token)
    auth = member(payload, _AUTH)
    return Claims(
        account_id=text(auth.get("chatgpt_account_id")),
        email=text(member(payload, _PROFILE).get("email")) or text(payload.get("email")),
        plan=name(auth.get("chatgpt_plan_type")),
        residency=_residency(auth) or _residency(payload),
        expires_at=number(payload.get("exp")),
    )


def _payload(token: str) -> dict[str, Any]:
    try:
        return parse_object(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except IndexError, ValueError:
        return {}


def _residency(claims: dict[str, Any]) -> str | None:
    for claim in _RESIDENCY_CLAIMS:
        region = name(claims.get(claim))
        if region and region != "no_constraint":
            return region
    return None
