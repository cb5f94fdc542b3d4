"""Watches the body of an HTTP answer as it passes, without ever touching it."""

from collections.abc import Mapping

from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.signals import Notice
from pitap.wire import codings
from pitap.wire.sse import MAX_EVENT, SseParser
from pitap.wire.turn import Exchange


class AnswerReader:
    """Decodes one answer, and gives it to its turn as events or as a whole."""

    def __init__(self, hub: Hub, live: LiveTurn, status: int, headers: Mapping[str, str]) -> None:
        self._hub = hub
        self._live = live
        self._coding = codings.normalized(headers.get("content-encoding", ""))
        self._decoder: codings.Decoder | None = None
        self._parser: SseParser | None = None
        self._body = bytearray()
        self._unreadable = False
        content_type = headers.get("content-type", "").lower()
        self._is_sound = content_type.startswith("audio/")
        live.exchange.turn.status = status
        if status == 200 and _is_stream(live.exchange, content_type):
            self._parser = SseParser()
        if headers.get("cf-mitigated") or (status == 403 and "html" in content_type):
            self._report_edge_block()

    def _report_edge_block(self) -> None:
        origin = self._live.exchange.origin
        self._live.exchange.turn.error = "edge_block"
        message = (
            f"Cloudflare blocked a request to {origin.host}; your login is not the cause. "
            f"To tunnel that host untouched: pitap config set proxy.pass_through {origin.host}"
        )
        self._hub.faults.report("edge block", message)
        self._hub.hooks.notice.send(Notice(message, origin.session))

    def feed(self, data: bytes) -> None:
        """Take the next piece. Never raises: mitmproxy would end the answer as if it were whole."""
        if self._unreadable or self._is_sound:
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
            self._unreadable = True
            self._hub.faults.report("observer", error)

    @property
    def document(self) -> bytes:
        """The decoded body so far, unless it is a stream."""
        return bytes(self._body)

    def end(self) -> None:
        """End the turn: the body has arrived to its last byte."""
        if self._unreadable:
            self._live.mark_unreadable()
        elif self._parser:
            for event in self._parser.end():
                self._live.event(event)
            self._live.close("server")
        else:
            self._live.body(self.document)


def _is_stream(exchange: Exchange, content_type: str) -> bool:
    """The request decides where it can be read, since the Codex backend may stream under any type or none."""
    if "event-stream" in content_type:
        return True
    if exchange.payload is None and "json" in content_type:
        return False
    return exchange.asks_for_stream
