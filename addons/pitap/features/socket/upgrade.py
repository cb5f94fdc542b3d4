"""The request that opens a session's WebSocket."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from websockets.client import ClientProtocol
from websockets.exceptions import WebSocketException
from websockets.extensions.permessage_deflate import ClientPerMessageDeflateFactory
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import parse_uri

from pitap.features.native import lite
from pitap.proxy.connection import Connection
from pitap.wire.turn import Origin

_BETA = "openai-beta"
_SOCKET_BETA = "responses_websockets=2026-02-06"
# These describe one request or one connection.
_NOT_FOR_HANDSHAKE = re.compile(
    r"host|connection|keep-alive|upgrade|expect|pragma|cache-control|accept(-encoding)?"
    rf"|(content|transfer|sec-fetch|sec-websocket)-.*|{lite.HEADER}"
)
# These have no bearing on who pays, or on what the answer is.
_INCIDENTAL = re.compile(
    r"(user-agent|accept-language|x-client-request-id|x-stainless-.*): .*|originator: pi"
)


class UpgradeRefused(OSError):
    """The server answered the handshake with an ordinary HTTP status."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the WebSocket upgrade got {status}")
        self.status = status


@dataclass(frozen=True)
class Upgrade:
    """Where a socket leads, and who opens it."""

    origin: Origin
    path: str
    # With names in lower case.
    headers: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, origin: Origin, path: str, headers: Iterable[tuple[str, str]]) -> Upgrade:
        """The handshake that stands for a request with these headers, over either transport."""
        kept = []
        betas = []
        for name, value in headers:
            if name.lower() == _BETA:
                betas += [beta.strip() for beta in value.split(",")]
            elif not _NOT_FOR_HANDSHAKE.fullmatch(name.lower()):
                kept.append((name.lower(), value))
        other_betas = [beta for beta in betas if not beta.startswith(("responses=", "responses_websockets="))]
        return cls(origin, path, (*kept, (_BETA, ", ".join([_SOCKET_BETA, *other_betas]))))

    @property
    def url(self) -> str:
        return f"wss://{self.origin.host}{self.path}"

    def with_headers(self, changes: Mapping[str, str | None]) -> Upgrade:
        """A copy in which these headers are set, or removed where the value is None."""
        others = [(name, value) for name, value in self.headers if name not in changes]
        changed = [(name, value) for name, value in changes.items() if value is not None]
        return replace(self, headers=(*others, *changed))

    def is_like(self, other: Upgrade) -> bool:
        """Whether a socket that one of the two opened may carry the other's requests."""
        is_same_way = (self.url, self.origin.route) == (other.url, other.origin.route)
        return is_same_way and self._essentials() == other._essentials()

    def _essentials(self) -> set[str]:
        lines = (f"{name}: {value}" for name, value in self.headers)
        return {line for line in lines if not _INCIDENTAL.fullmatch(line)}

    async def perform(self, connection: Connection) -> dict[str, str]:
        """Upgrade a connection, and return the answer's headers. Raises OSError."""
        protocol = self._request()
        connection.write(b"".join(protocol.data_to_send()))
        try:
            head = await connection.reader.readuntil(b"\r\n\r\n")
        except EOFError, asyncio.LimitOverrunError:
            raise ConnectionError("the WebSocket upgrade got no answer") from None
        status = head.partition(b" ")[2][:3]
        if status.isdigit() and status != b"101":
            raise UpgradeRefused(int(status))
        protocol.receive_data(head)
        events = protocol.events_received()
        if protocol.state is not State.OPEN or not isinstance(events[0], Response):
            raise ConnectionError("the server did not open a WebSocket")
        return {name.lower(): value for name, value in events[0].headers.raw_items()}

    def _request(self) -> ClientProtocol:
        try:
            protocol = ClientProtocol(parse_uri(self.url), extensions=[ClientPerMessageDeflateFactory()])
            request = protocol.connect()
            request.headers.update(self.headers)
            protocol.send_request(request)
        except WebSocketException, ValueError:
            raise ConnectionError("the request cannot be put in a WebSocket handshake") from None
        return protocol
