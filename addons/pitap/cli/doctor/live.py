"""Read-only calls to the undocumented endpoints. The report holds shapes and statuses, and no values."""

import asyncio
import platform
import re
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

import pitap
from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.tiers import catalog
from pitap.backend import account
from pitap.backend.client import Client
from pitap.backend.credentials import Credential, available_logins
from pitap.backend.errors import BackendError
from pitap.cli.doctor import network
from pitap.cli.doctor.findings import Finding
from pitap.cli.doctor.local import pi_version
from pitap.util.fields import name, objects
from pitap.wire.hosts import API_HOST, LOGIN_NAMES, Login
from pitap.wire.identity import Identity

Document = dict[str, Any]
# A key that could be an id or an address is a value in disguise.
_FIELD = re.compile(r"[a-z_]{1,40}")


def checks(hub: Hub) -> dict[str, Awaitable[list[Finding]]]:
    client_version = hub.settings.get().usage.catalog_version

    async def api_models(client: Client, credential: Credential) -> Document:
        return await (await client.request("GET", f"https://{API_HOST}/v1/models", credential)).json()

    found: dict[str, Awaitable[list[Finding]]] = {
        "versions": asyncio.to_thread(_versions),
        "connection": network.path_of_turns(hub),
        "codex/models": probe(
            hub, "codex", lambda c, key: account.catalog(c, key, client_version), catalog.parse
        ),
    }
    for login in available_logins() - {"codex"}:
        found["v1/models"] = probe(
            hub, login, api_models, lambda d: objects(d.get("data") or d.get("models"))
        )
    return found


def _versions() -> list[Finding]:
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return [
        Finding(
            "ok", f"pitap {pitap.__version__}, pi {pi_version()}, mitmproxy {version('mitmproxy')}, {system}"
        )
    ]


async def probe(
    hub: Hub,
    login: Login,
    call: Callable[[Client, Credential], Awaitable[Document]],
    understood: Callable[[Document], object],
) -> list[Finding]:
    """Make one call with this login, and report the shape of its answer and whether it is understood."""
    if login not in available_logins():
        return [Finding("note", f"skipped: no {LOGIN_NAMES[login]}")]
    try:
        client = await hub.service(Backend).client()
        document = await call(client, await client.credentials.of(Identity.own(), login))
    except BackendError as error:
        # The message may quote the service, which may quote the account.
        detail = ", ".join(filter(None, [type(error).__name__, str(error.status or ""), name(error.code)]))
        return [Finding("fail", detail, "`pitap doctor` and `pitap usage` give the cause in full.")]
    if understood(document):
        return [Finding("ok", shape(document))]
    return [Finding("fail", f"pitap cannot use this answer: {shape(document)}", "Please report it.")]


def shape(value: object, depth: int = 4) -> str:
    """The fields and types of a JSON value, without any of its values."""
    if isinstance(value, dict) and depth:
        members = (
            f"{key if _FIELD.fullmatch(key) else '*'}: {shape(one, depth - 1)}" for key, one in value.items()
        )
        return "{" + ", ".join(list(dict.fromkeys(members))[:60]) + "}"
    if isinstance(value, list) and depth:
        return f"[{shape(value[0], depth - 1)}]" if value else "[]"
    if value is None:
        return "null"
    return type(value).__name__
