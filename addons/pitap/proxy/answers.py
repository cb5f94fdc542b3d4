"""Watches the body of an HTTP answer as it passes, without ever touching it."""

from collections.abc import Mapping

from pitap.app.hub import Hub
from pitap.app.signals import Notice
from pitap.app.turns import LiveTurn
from pitap.core import codings
from pitap.core.sse import MAX_EVENT, SseParser


class Answer:
    def __init__(self, hub: Hub, live: LiveTurn, status: int, headers: Mapping[str, str]) -> None:
        self._hub, self._live = hub, live
        exchange = live.exchange
        exchange.turn.status = status
        # Decided by the request: the Codex backend can stream with no Content-Type.
        asked = exchange.payload is None or bytes(exchange.payload.members.get("stream", b"")) == b"true"
        self._parser = SseParser() if status == 200 and asked else None
        self._body = bytearray()
        self._coding = codings.normalized(headers.get("content-encoding", ""))
        self._decoder: codings.Decoder | None = None
        self._blind = False
        if headers.get("cf-mitigated") or (status == 403 and "html" in headers.get("content-type", "")):
            exchange.turn.error = "edge_block"
            message = (
                f"Cloudflare blocked a request to {exchange.origin.host}; your login is not the cause. "
                f"To tunnel that host untouched: pitap config set proxy.pass_through {exchange.origin.host}"
            )
            hub.faults.report("edge block", message)
            hub.signals.notice.send(Notice(message, exchange.origin.session))

    def feed(self, data: bytes) -> None:
        """Never raises: mitmproxy would drop the piece and end the answer as if it were whole."""
        if self._blind:
            return
        try:
            if self._coding:
                self._decoder = self._decoder or codings.Decoder(self._coding, MAX_EVENT)
                data = self._decoder.feed(data)
            if self._parser:
                for event in self._parser.feed(data):
                    self._live.event(event)
            elif len(self._body) < MAX_EVENT:
                self._body += data
        except Exception as error:
            self._blind = True
            self._hub.faults.report("observer", error)

    def end(self) -> None:
        if self._blind:
            self._live.lose_sight()
        elif self._parser:
            self._live.close("server")
        else:
            self._live.body(bytes(self._body))
