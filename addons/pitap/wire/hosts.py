"""Recognises OpenAI's hosts, logins and clients."""

import re
from typing import Literal

API_HOST = "api.openai.com"
CODEX_HOST = "chatgpt.com"
# Answered by pitap itself. No DNS server resolves it, so a request that bypasses the proxy goes nowhere.
LOCAL_HOST = "pitap.invalid"
# The client that pitap's own calls are made as.
OWN_CLIENT = "pitap"

Login = Literal["codex", "chatgpt", "api_key"]
LOGIN_NAMES: dict[Login, str] = {"codex": "Codex login", "chatgpt": "ChatGPT sign-in", "api_key": "API key"}
Transport = Literal["sse", "websocket"]

_API_HOSTS = re.compile(r"([a-z]{2}\.)?api\.openai\.com")


def is_openai_host(host: str) -> bool:
    return host == CODEX_HOST or _API_HOSTS.fullmatch(host) is not None


def authority(host: str, port: int | None) -> str:
    """A server as `proxy.gateways` names it: its host, and its port unless that is the usual one."""
    name = host.lower()
    if ":" in name:
        name = f"[{name}]"
    if port in (None, 80, 443):
        return name
    return f"{name}:{port}"


def authority_of(address: str) -> str:
    """The `authority` of a URL or of a Host header, or nothing if it has none."""
    # Every command needs the host names here, and few need this.
    from urllib.parse import urlsplit

    if "://" not in address:
        address = f"//{address}"
    try:
        parts = urlsplit(address)
        return authority(parts.hostname or "", parts.port)
    except ValueError:
        return ""


def host_of(named: str) -> str:
    """The host alone of an `authority`."""
    from urllib.parse import urlsplit

    return urlsplit(f"//{named}").hostname or ""


def login_of(host: str, authorization: str, account_id: str | None = None) -> Login:
    """The kind of login in a request, from its host and its headers."""
    if authorization.partition(" ")[2].strip().startswith("sk-"):
        return "api_key"
    if is_openai_host(host) and host != CODEX_HOST:
        return "chatgpt"
    if host == CODEX_HOST or account_id:
        return "codex"
    # A gateway has keys of its own, in any form.
    return "api_key"


def provider_of(login: Login) -> str:
    """pi's name for the provider that holds this login."""
    if login == "codex":
        return "openai-codex"
    return "openai"


def client_of(user_agent: str) -> str:
    """`pi`, `codex`, or the first product name in the header."""
    product = re.split(r"[/\s]", user_agent.strip(), maxsplit=1)[0].lower()[:40]
    if re.match(r"codex([_-]|$)", product):
        return "codex"
    return product or "unknown"


def account_key(account_id: str) -> str:
    """What stands for a Codex account in the ledger and in memory."""
    # Loading OpenSSL would slow `pitap env` and `pitap pi`, which need only the host names here.
    import hashlib

    return hashlib.sha256(account_id.encode()).hexdigest()[:16]
