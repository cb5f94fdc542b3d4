"""The checks that send no request to OpenAI."""

import asyncio
import os
import re
import subprocess
from collections.abc import Awaitable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pitap
from pitap.app.hub import Hub
from pitap.backend.credentials import HOW_TO_LOG_IN, Credentials, available_logins
from pitap.backend.network import Network
from pitap.cli import control
from pitap.cli.actions import Deferred, Runner
from pitap.cli.doctor.findings import Finding
from pitap.pi import launcher
from pitap.proxy.dialer import Dialer, DialError
from pitap.store import certs
from pitap.store.programs import INSTALL_PI, find_pi
from pitap.util.errors import PitapError
from pitap.wire import wiring
from pitap.wire.hosts import API_HOST, CODEX_HOST, LOGIN_NAMES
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
        "proxy variables": asyncio.to_thread(_variables, hub),
        "company proxy": _company_proxy(hub),
    }


def _daemon(hub: Hub) -> list[Finding]:
    info = control.running(hub.paths)
    if not info:
        return [Finding("note", "not running", "`pitap pi` or `pitap start` starts it.")]
    if info.version != pitap.__version__:
        return [Finding("fail", f"version {info.version}, but this is {pitap.__version__}", "pitap restart")]
    status = Runner().data(status_actions.show)
    found = [Finding("ok", f"running on 127.0.0.1:{info.proxy_port}, version {info.version}")]
    if status["company_proxy"] != Network().proxy_name:
        detail = f"it chains to {status['company_proxy'] or 'no proxy'}, unlike this shell"
        found.append(Finding("note", detail, "`pitap restart` here, to use this shell's HTTPS_PROXY."))
    faults = status.get("faults", {})
    return found + [Finding("note", f"{kind}: {fault['message']}") for kind, fault in faults.items()]


async def _settings(hub: Hub) -> list[Finding]:
    problems = hub.settings.layered(Path.cwd()).problems
    return [Finding("note", problem, "Edit that line.") for problem in problems] or [Finding("ok", "valid")]


async def _ledger(hub: Hub) -> list[Finding]:
    turns = await hub.ledger.read(lambda db: db.execute("SELECT count(*) FROM turns").fetchone()[0])
    fault = hub.faults.by_kind.get("ledger")
    return [Finding("note", fault.message) if fault else Finding("ok", f"{turns:,} turn{'s' * (turns != 1)}")]


def _certificates(hub: Hub) -> list[Finding]:
    if not certs.leaf_file(hub.paths).exists():
        return [Finding("ok", "none yet; the daemon issues them when it starts")]
    expires = certs.expiry(hub.paths)
    if expires and expires - datetime.now(UTC) > certs.RENEW_WITHIN and hub.paths.ca.exists():
        return [Finding("ok", f"valid until {expires:%Y-%m-%d}")]
    detail = f"expiry on {expires:%Y-%m-%d}, or the CA file is missing" if expires else "damaged"
    return [Finding("fail", detail, "`pitap restart` issues new ones. Then start pi again.")]


def pi_version() -> str | None:
    """Raises PitapError if there is no pi."""
    command, environ = find_pi()
    try:
        said = subprocess.run([*command, "--version"], env=environ, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return None
    found = re.fullmatch(rb"\s*(\d+\.\d+\.\d+)\S*\s*", said.stdout)
    return found[1].decode() if found else None


def _pi() -> list[Finding]:
    version = pi_version()
    if not version:
        return [Finding("fail", "`pi --version` fails, as it does on Node 20", INSTALL_PI)]
    if tuple(map(int, version.split("."))) < TESTED_PI:
        tested = ".".join(map(str, TESTED_PI))
        return [Finding("fail", f"version {version}; pitap's bridge is written for {tested}", INSTALL_PI)]
    return [Finding("ok", f"version {version}")]


async def _logins() -> list[Finding]:
    logins, found = available_logins(), []
    if not logins:
        return [Finding("fail", "pi has no OpenAI login", f"{HOW_TO_LOG_IN['codex']}, or `/login openai`.")]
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


def _variables(hub: Hub) -> list[Finding]:
    """A shell that points at pitap by hand must do so fully; `pitap pi` sets these itself."""
    environ = os.environ
    spellings = [environ[name] for name in ("https_proxy", "HTTPS_PROXY") if name in environ]
    if not any(map(wiring.is_pitap_proxy, spellings)):
        plain = "plain `pi` too" if launcher.is_installed() else "plain `pi` does not, until `pitap install`"
        return [Finding("ok", f"`pitap pi` goes through pitap; {plain}")]
    problems = []
    if not wiring.is_pitap_proxy(spellings[0]):
        problems.append("https_proxy overrides HTTPS_PROXY, so pi bypasses pitap")
    elif (info := control.running(hub.paths)) and not spellings[0].rstrip("/").endswith(
        f":{info.proxy_password}@127.0.0.1:{info.proxy_port}"
    ):
        problems.append("HTTPS_PROXY has an old port or password")
    problems += [
        f"NO_PROXY has {entry}, so pi bypasses pitap"
        for entry in wiring.no_proxy_entries(environ)
        if wiring.exempts_openai(entry)
    ]
    trusted = Path(environ.get("NODE_EXTRA_CA_CERTS", ""))
    if not (
        trusted.is_file() and hub.paths.ca.exists() and hub.paths.ca.read_bytes() in trusted.read_bytes()
    ):
        problems.append("NODE_EXTRA_CA_CERTS lacks pitap's CA")
    fix = 'Use `pitap pi`, or run eval "$(pitap env)".'
    return [Finding("fail", problem, fix) for problem in problems] or [Finding("ok", "this shell is wired")]


async def _company_proxy(hub: Hub) -> list[Finding]:
    dialer = hub.service(Dialer)
    hosts = [host for host in (API_HOST, CODEX_HOST) if dialer.network.proxy_for(host)]
    for host in hosts:
        try:
            (await dialer.dial(host, 443, tls=True)).abort()
        except DialError as error:
            untrusted = error.code == "certificate"
            fix = (
                "Set SSL_CERT_FILE to your company's CA"
                if untrusted
                else "Check HTTPS_PROXY and its password"
            )
            return [Finding("fail", str(error).removeprefix("pitap: "), f"{fix}, then `pitap restart`.")]
    return [Finding("ok", f"{dialer.network.proxy_name} reaches OpenAI" if hosts else "none")]
