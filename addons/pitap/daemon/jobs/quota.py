"""Feeds the quota model from traffic, and polls when an active pi's traffic brings nothing."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.quota.polling import Poller
from pitap.core.loose import member, parse_object
from pitap.core.quota import sources as quota_sources
from pitap.core.turn import Exchange, Origin


def start(hub: Hub) -> None:
    quota = hub.service(Quota)
    credentials = hub.service(Backend).credentials
    wake = asyncio.Event()

    def credential_seen(origin: Origin, authorization: str, account_id: str) -> None:
        # Only pi's: our own calls say that they use pi's login.
        if origin.client == "pi":
            credentials.note(authorization, account_id)

    def headers(origin: Origin, status: int, headers: Mapping[str, str]) -> None:
        quota.observe(origin.login, origin.account, headers, {})

    def rate_limits(exchange: Exchange, data: bytes) -> None:
        if exchange.origin.login == "codex" and exchange.origin.account:
            quota.record(exchange.origin.account, quota_sources.from_event(parse_object(data), time.time()))

    def error(exchange: Exchange, data: bytes) -> None:
        origin, event = exchange.origin, parse_object(data)
        # A socket's own headers are as old as its handshake; its error frames carry theirs.
        said = (
            member(event, "headers") if origin.transport == "websocket" else dict(exchange.response_headers)
        )
        if origin.login == "codex":
            quota.observe(origin.login, origin.account, said, member(event, "error"))

    async def poll() -> None:
        await quota.restore()
        poller = Poller(hub)
        while True:
            wake.clear()
            pause = poller.step(time.time())
            with suppress(TimeoutError):
                await asyncio.wait_for(wake.wait(), pause)

    hub.signals.credential_seen.connect(credential_seen)
    hub.signals.response_headers.connect(headers)
    hub.signals.event("codex.rate_limits").connect(rate_limits)
    hub.signals.event("error").connect(error)
    hub.signals.session_changed.connect(lambda session: wake.set())
    hub.signals.settings_changed.connect(wake.set)
    hub.spawn(poll(), "quota")
