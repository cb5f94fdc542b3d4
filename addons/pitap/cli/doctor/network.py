"""The checks of the way to OpenAI: the variables that lead to pitap, and the way out from there."""

import asyncio
import os
from pathlib import Path
from urllib.parse import urlsplit

import h11

import pitap
from pitap.app.hub import Hub
from pitap.backend import roots
from pitap.backend.credentials import available_logins
from pitap.cli import control
from pitap.cli.doctor.findings import Finding
from pitap.pi import launcher
from pitap.proxy.connection import Connection
from pitap.proxy.dialer import Dialer, DialError
from pitap.store import caller, codex_env, pi_package
from pitap.wire import wiring
from pitap.wire.hosts import API_HOST, CODEX_HOST

_ANSWER_TIMEOUT_SECONDS = 30
_FIXES = {
    "certificate": "Name your company's CA in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE, and start pi again.",
    "unreachable": "Check the network, and this shell's proxy and its password.",
}
# Each needs a login, so without one it is refused and costs nothing.
_PROBE_PATHS = {API_HOST: "/v1/models", CODEX_HOST: "/backend-api/codex/models"}


def variables(hub: Hub) -> list[Finding]:
    """Check that a shell which points at pitap does so fully. `pitap pi` sets these variables itself."""
    spellings = [os.environ[name] for name in ("https_proxy", "HTTPS_PROXY") if name in os.environ]
    if not any(map(wiring.is_pitap_proxy, spellings)):
        plain = "plain `pi` does not, until `pitap install`"
        if launcher.is_installed() or pi_package.is_installed():
            plain = "plain `pi` too"
        return [Finding("ok", f"`pitap pi` goes through pitap; {plain}")]
    problems = _wiring_problems(hub, spellings[0])
    if not problems:
        return [Finding("ok", "this shell is wired")]
    return [Finding("fail", problem, 'Use `pitap pi`, or run eval "$(pitap env)".') for problem in problems]


def _wiring_problems(hub: Hub, url: str) -> list[str]:
    problems = []
    if not wiring.is_pitap_proxy(url):
        problems.append("https_proxy overrides HTTPS_PROXY, so pi bypasses pitap")
    elif _is_outdated(hub, url):
        problems.append("HTTPS_PROXY has an old port or password")
    for entry in wiring.no_proxy_entries(os.environ):
        if wiring.exempts_openai(entry):
            problems.append(f"NO_PROXY has {entry}, so pi bypasses pitap")
    trusted = Path(os.environ.get("NODE_EXTRA_CA_CERTS", ""))
    ca = hub.paths.ca
    if not (trusted.is_file() and ca.exists() and ca.read_bytes() in trusted.read_bytes()):
        problems.append("NODE_EXTRA_CA_CERTS lacks pitap's CA")
    return problems


def _is_outdated(hub: Hub, url: str) -> bool:
    info = control.running(hub.paths)
    if not info:
        return False
    parts = urlsplit(url)
    password, _ = wiring.parse_password(parts.password or "")
    return (parts.port, password) != (info.proxy_port, info.proxy_password)


async def company_proxy(hub: Hub) -> list[Finding]:
    """Check that this shell's proxy leads to OpenAI, with a handshake and no request."""
    dialer = hub.service(Dialer)
    network = await dialer.network()
    proxy = network.proxy
    if not proxy:
        return [Finding("ok", "none")]
    hosts = [host for host in (API_HOST, CODEX_HOST) if await network.proxy_for(host)]
    if not hosts:
        return [Finding("ok", f"NO_PROXY exempts OpenAI from {proxy.name} ({proxy.variable})")]
    for host in hosts:
        try:
            connection = await dialer.dial(host, 443, tls=True)
        except DialError as error:
            return [Finding("fail", error.summary, _FIXES[error.code])]
        connection.abort()
    return [Finding("ok", f"{proxy.name} ({proxy.variable}) reaches OpenAI")]


def trusted_roots() -> list[Finding]:
    """Name the variables whose certificates cannot be used."""
    return [
        Finding("note", f"{name} names no readable file of certificates, and is ignored", f"Correct {name}.")
        for name in roots.unusable(caller.variables())
    ]


def codex_cli() -> list[Finding]:
    bypass = codex_env.bypass()
    if not bypass:
        return []
    return [Finding("note", bypass, codex_env.FIX)]


async def path_of_turns(hub: Hub) -> list[Finding]:
    """Send one request with no login to each host in use, on a connection made as a turn's is."""
    hosts = {CODEX_HOST if login == "codex" else API_HOST for login in available_logins()}
    return [await _try_host(hub, host) for host in sorted(hosts)]


async def _try_host(hub: Hub, host: str) -> Finding:
    try:
        connection = await hub.service(Dialer).dial(host, 443, tls=True)
    except DialError as error:
        # The report is for sharing, and the message names the company's proxy.
        return Finding("fail", f"{host}: {error.code}", _FIXES[error.code])
    try:
        async with asyncio.timeout(_ANSWER_TIMEOUT_SECONDS):
            response = await _get(connection, host)
    except OSError, h11.ProtocolError:
        return Finding("fail", f"{host} takes a connection, but gives no answer", _FIXES["unreachable"])
    finally:
        connection.abort()
    if (b"cf-mitigated", b"challenge") in response.headers:
        fix = f"pitap config set proxy.pass_through {host}"
        return Finding("fail", f"Cloudflare challenges pitap's connections to {host}", fix)
    return Finding("ok", f"{host} answers on the path that turns take ({response.status_code} with no login)")


async def _get(connection: Connection, host: str) -> h11.Response:
    protocol = h11.Connection(h11.CLIENT)
    headers = [("Host", host), ("User-Agent", f"pitap/{pitap.__version__}")]
    connection.write(protocol.send(h11.Request(method="GET", target=_PROBE_PATHS[host], headers=headers)))
    while True:
        event = protocol.next_event()
        if isinstance(event, h11.Response):
            return event
        if event is h11.NEED_DATA:
            protocol.receive_data(await connection.read())
