"""Feeds the quota model from traffic, and polls when an active pi's traffic brings nothing."""

import time
from collections.abc import Mapping

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.quota.polling import LONGEST_STEP, Poller
from pitap.core.loose import member, parse_object
from pitap.core.quota import sources as quota_sources
from pitap.core.turn import Exchange, Origin


def start(hub: Hub) -> None:
    quota = hub.service(Quota)
    credentials = hub.service(Backend).credentials
    wake = hub.every(LONGEST_STEP, Poller(hub).step, "quota")

    def credential_seen(origin: Origin, authorization: str, account_id: str) -> None:
        # Only pi's: our own calls say that they use pi's login.
        if origin.client == "pi":
            credentials.note(authorization, account_id)

    def headers(origin: Origin, status: int, headers: Mapping[str, str]) -> None:
        quota.observe(origin.login, origin.account, headers, {}, origin.model)

    def rate_limits(exchange: Exchange, data: bytes) -> None:
        origin = exchange.origin
        if origin.login == "codex" and origin.account:
            reading = quota_sources.from_event(parse_object(data), time.time())
            quota.record(origin.account, reading, exchange.turn.model)

    def error(exchange: Exchange, data: bytes) -> None:
        origin = exchange.origin
        if origin.login != "codex":
            return
        event = parse_object(data)
        said = dict(exchange.response_headers)
        if origin.transport == "websocket":
            # A socket's own headers are as old as its handshake; its error frames carry theirs.
            said = member(event, "headers")
        quota.observe(origin.login, origin.account, said, member(event, "error"), exchange.turn.model)

    hub.signals.credential_seen.connect(credential_seen)
    hub.signals.response_headers.connect(headers)
    hub.signals.event("codex.rate_limits").connect(rate_limits)
    hub.signals.event("error").connect(error)
    hub.signals.session_changed.connect(lambda session: wake())
    hub.signals.settings_changed.connect(wake)
