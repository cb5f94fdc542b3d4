"""Feeds the quota model from traffic, and polls when an active pi's traffic brings nothing."""

import time
from collections.abc import Mapping

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.features.quota import sources as quota_sources
from pitap.features.quota.footer import footer_pieces, status_line
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.polling import LONGEST_STEP, Poller
from pitap.features.quota.service import Quota
from pitap.util.fields import member, parse_object
from pitap.wire.turn import Exchange, Origin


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

    hub.hooks.credential_seen.connect(credential_seen)
    hub.hooks.response_headers.connect(headers)
    hub.hooks.event("codex.rate_limits").connect(rate_limits)
    hub.hooks.event("error").connect(error)
    hub.hooks.session_changed.connect(lambda session: wake())
    hub.hooks.settings_changed.connect(wake)
    hub.hooks.footer.add(footer_pieces)
    hub.hooks.status_line.add(status_line)
    for changed in (quota.changed, hub.service(Forecasts).changed):
        changed.connect(lambda _: hub.hooks.footer_changed.send())
