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


def login_of(host: str, authorization: str) -> Login:
    if authorization.partition(" ")[2].strip().startswith("sk-"):
        return "api_key"
    return "codex" if host == CODEX_HOST else "chatgpt"


def provider_of(login: Login) -> str:
    """pi's name for the provider that holds this login."""
    return "openai-codex" if login == "codex" else "openai"


def client_of(user_agent: str) -> str:
    """`pi`, `codex`, or the first product name in the header."""
    product = re.split(r"[/\s]", user_agent.strip(), maxsplit=1)[0].lower()[:40]
    return "codex" if re.match(r"codex([_-]|$)", product) else product or "unknown"


def account_key(account_id: str) -> str:
    """What stands for a Codex account in the ledger and in memory."""
    # Loading OpenSSL would slow `pitap env` and `pitap pi`, which need only the host names here.
    import hashlib

    return hashlib.sha256(account_id.encode()).hexdigest()[:16]
