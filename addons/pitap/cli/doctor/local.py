"""The checks that send no request to OpenAI."""

import asyncio
import re
import subprocess
from collections.abc import Awaitable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pitap
from pitap.app.hub import Hub
from pitap.backend.credentials import HOW_TO_LOG_IN, Credentials, available_logins
from pitap.cli import control
from pitap.cli.actions import Deferred, Runner
from pitap.cli.doctor import network
from pitap.cli.doctor.findings import Finding
from pitap.store import certs
from pitap.store.programs import INSTALL_PI, find_pi
from pitap.util.errors import PitapError
from pitap.wire.hosts import LOGIN_NAMES
from pitap.wire.identity import Identity

if TYPE_CHECKING:
    from pitap.app.actions import status as status_actions
else:
    status_actions = Deferred("pitap.app.actions.status")

TESTED_PI = (1, 12, 0)


def checks(hub: Hub) -> dict[str, Awaitable[list[Finding]]]:
    return {
        "daemon": asyncio.to_thread(_daemon, hub),
        "settings": _settings(hub),
        "ledger": _ledger(hub),
        "certificates": asyncio.to_thread(_certificates, hub),
        "pi": asyncio.to_thread(_pi),
        "logins": _logins(),
        "proxy variables": asyncio.to_thread(network.variables, hub),
        "company proxy": network.company_proxy(hub),
        "trusted roots": asyncio.to_thread(network.trusted_roots),
        "Codex CLI": asyncio.to_thread(network.codex_cli),
    }


def _daemon(hub: Hub) -> list[Finding]:
    info = control.running(hub.paths)
    if not info:
        return [Finding("note", "not running", "`pitap pi` or `pitap start` starts it.")]
    if info.version != pitap.__version__:
        return [Finding("fail", f"version {info.version}, but this is {pitap.__version__}", "pitap restart")]
    status = Runner().data(status_actions.show)
    found = [Finding("ok", f"running on 127.0.0.1:{info.proxy_port}, version {info.version}")]
    faults = status.get("faults", {})
    return found + [Finding("note", f"{kind}: {fault['message']}") for kind, fault in faults.items()]


async def _settings(hub: Hub) -> list[Finding]:
    problems = hub.settings.layered(Path.cwd()).problems
    if not problems:
        return [Finding("ok", "valid")]
    return [Finding("note", problem, "Edit that line.") for problem in problems]


async def _ledger(hub: Hub) -> list[Finding]:
    turns = await hub.ledger.read(lambda db: db.execute("SELECT count(*) FROM turns").fetchone()[0])
    fault = hub.faults.by_kind.get("ledger")
    if fault:
        return [Finding("note", fault.message)]
    if turns == 1:
        return [Finding("ok", "1 turn")]
    return [Finding("ok", f"{turns:,} turns")]


def _certificates(hub: Hub) -> list[Finding]:
    if not certs.leaf_file(hub.paths).exists():
        return [Finding("ok", "none yet; the daemon issues them when it starts")]
    expires = certs.expiry(hub.paths)
    if expires and expires - datetime.now(UTC) > certs.RENEW_WITHIN and hub.paths.ca.exists():
        return [Finding("ok", f"valid until {expires:%Y-%m-%d}")]
    detail = "damaged"
    if expires:
        detail = f"expiry on {expires:%Y-%m-%d}, or the CA file is missing"
    return [Finding("fail", detail, "`pitap restart` issues new ones. Then start pi again.")]


def pi_version() -> str | None:
    """What `pi --version` says, or None if it fails. Raises PitapError if there is no pi."""
    command, environ = find_pi()
    try:
        said = subprocess.run([*command, "--version"], env=environ, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return None
    found = re.fullmatch(rb"\s*(\d+\.\d+\.\d+)\S*\s*", said.stdout)
    if not found:
        return None
    return found[1].decode()


def _pi() -> list[Finding]:
    version = pi_version()
    if not version:
        return [Finding("fail", "`pi --version` fails, as it does on Node 20", INSTALL_PI)]
    if tuple(map(int, version.split("."))) < TESTED_PI:
        tested = ".".join(map(str, TESTED_PI))
        return [Finding("fail", f"version {version}; pitap's bridge is written for {tested}", INSTALL_PI)]
    return [Finding("ok", f"version {version}")]


async def _logins() -> list[Finding]:
    logins = available_logins()
    if not logins:
        return [Finding("fail", "pi has no OpenAI login", f"{HOW_TO_LOG_IN['codex']}, or `/login openai`.")]
    found = []
    for login in sorted(logins):
        try:
            await Credentials().of(Identity.own(), login)
            found.append(Finding("ok", LOGIN_NAMES[login]))
        except PitapError as error:
            found.append(Finding("fail", str(error)))
    if "codex" not in logins:
        detail = "quota, resets, images, search and voice need the Codex login"
        found.append(Finding("note", detail, f"{HOW_TO_LOG_IN['codex']}."))
    return found
