"""Settings for the daemon's listening, routing and records. A project's file can set none of them."""

import ipaddress
import re
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from pitap.settings.base import Section, setting
from pitap.wire import hosts

_Name = Annotated[str, StringConstraints(to_lower=True, strip_whitespace=True)]
_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.){0,20}[a-z0-9_-]{1,63}")


def _intercepted(host: str) -> str:
    if not hosts.is_openai_host(host):
        raise ValueError(
            "name chatgpt.com, api.openai.com or a regional host; all others are tunnelled anyway"
        )
    return host


def _gateway(address: str) -> str:
    """The host and port of a gateway, which may be given as its whole base URL."""
    gateway = hosts.authority_of(address)
    host = hosts.host_of(gateway)
    if hosts.is_openai_host(host) or host == hosts.LOCAL_HOST:
        raise ValueError(f"{host} is no gateway; pitap reads it anyway")
    with suppress(ValueError):
        ipaddress.ip_address(host)
        return gateway
    if not _HOST_NAME.fullmatch(host) or len(host) > 200:
        raise ValueError("name one host, such as llm.example.com or localhost:4000, with no wildcard")
    return gateway


class ProxySettings(Section):
    """Where the proxy listens, and which traffic it reads and edits."""

    port: int = setting(0, "The proxy's port; 0 picks one and keeps it. Needs a restart.", ge=0, le=65535)
    edit_clients: list[_Name] = setting(
        ["pi", "codex"], "Clients whose requests are edited, named as in `pitap log --json`; `*` is all."
    )
    pass_through: list[Annotated[_Name, AfterValidator(_intercepted)]] = setting(
        [], "OpenAI hosts to tunnel untouched, such as `chatgpt.com`, on new connections."
    )
    gateways: list[Annotated[_Name, AfterValidator(_gateway)]] = setting(
        [], "Further hosts that speak OpenAI's API, as `host` or `host:port`. They get tiers and the budget."
    )
    warm: bool = setting(True, "Keep a connection to OpenAI ready while pi is in use. It carries no request.")
    idle_timeout: int = setting(
        7200, "Seconds of silence after which a connection is closed.", gt=0, le=10**7
    )


class HistorySettings(Section):
    """What is kept of past turns, and for how long."""

    keep_days: int = setting(730, "Days of ledger rows to keep before the newest turn; 0 is all.", ge=0)
    payloads: int = setting(200, "Turns whose texts stay in memory for `last` and `web`.", ge=0, le=10_000)
    payload_megabytes: int = setting(
        48, "The most memory that those texts and whole sessions may take.", ge=1
    )
    ask_miss_cause: bool = setting(False, "With an API key, ask OpenAI for the cause of each cache miss.")
    record: bool = setting(False, "Keep redacted sessions on disk, so that they outlive the daemon.")
    record_days: int = setting(30, "Days for which a recording is kept after its last turn.", ge=1, le=36_500)
    record_megabytes: int = setting(500, "The most disk space that recordings may take.", ge=1)
