"""The Codex backend's calls about an account: its usage, its reset credits and its model catalog."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pitap.backend.credentials import Credential
from pitap.wire.hosts import CODEX_HOST

if TYPE_CHECKING:
    from pitap.backend.client import Client

_BASE = f"https://{CODEX_HOST}/backend-api"
_CREDITS = f"{_BASE}/wham/rate-limit-reset-credits"
TIMEOUT_SECONDS = 15


async def usage(client: Client, credential: Credential) -> dict[str, Any]:
    return await (
        await client.request("GET", f"{_BASE}/wham/usage", credential, timeout=TIMEOUT_SECONDS)
    ).json()


async def monthly_usage(client: Client, credential: Credential) -> dict[str, Any]:
    """A workspace member's monthly cap on credits."""
    account = quote(credential.account_id or "", safe="")
    url = f"{_BASE}/accounts/{account}/spend-controls/current-user/monthly-usage"
    return await (await client.request("GET", url, credential, timeout=TIMEOUT_SECONDS)).json()


async def reset_credits(client: Client, credential: Credential) -> dict[str, Any]:
    return await (await client.request("GET", _CREDITS, credential, timeout=TIMEOUT_SECONDS)).json()


async def consume(client: Client, credential: Credential, credit_id: str, key: str) -> dict[str, Any]:
    """Spend one credit. The same key never spends twice; without a credit id the service would pick one."""
    body = {"redeem_request_id": key, "credit_id": credit_id}
    answer = await client.request(
        "POST", f"{_CREDITS}/consume", credential, json=body, timeout=TIMEOUT_SECONDS
    )
    return await answer.json()


async def catalog(client: Client, credential: Credential, client_version: str) -> dict[str, Any]:
    url = f"{_BASE}/codex/models?client_version={client_version}"
    return await (
        await client.request("GET", url, credential, timeout=TIMEOUT_SECONDS, limit=32 * 2**20)
    ).json()
