"""Answers an HTTP flow with a stream that pitap makes itself."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import Protocol

from mitmproxy import http
from mitmproxy.net.http import http1

from pitap.proxy.connection import Connection
from pitap.proxy.mitm import flows

# A name and a value, a line each. Those of one connection or one body are left out.
_PASSED_ON = re.compile(
    r"(?!(connection|keep-alive|upgrade|(content|transfer|sec-websocket)-.*)\n)[a-z0-9_-]+\n[ -~]*"
)


class OwnAnswer(Protocol):
    """An HTTP answer whose body is still to come."""

    @property
    def status(self) -> int: ...

    @property
    def headers(self) -> Mapping[str, str]: ...

    def body(self) -> AsyncGenerator[bytes]:
        """The body's pieces, none of them empty. Raising EOFError cuts the answer."""


def answer_with(flow: http.HTTPFlow, answer: OwnAnswer) -> None:
    """Send the request nowhere, and stream this answer. Its body is cancelled if the client leaves."""
    flows.serve_with(flow, partial(_serve, answer))


def response_head(status: int, headers: Mapping[str, str]) -> bytes:
    """The status line and headers of an answer whose length is not given."""
    head = http.Response.make(status, headers=dict(headers))
    head.headers.pop("Content-Length", None)
    return bytes(http1.assemble_response_head(head))


def end_to_end(headers: Mapping[str, object]) -> dict[str, str]:
    """Those of a server's headers that can go on another answer, with names in lower case."""
    lowered = ((name.lower(), str(value)) for name, value in headers.items())
    return {name: value for name, value in lowered if _PASSED_ON.fullmatch(f"{name}\n{value}")}


async def _serve(answer: OwnAnswer, connection: Connection) -> None:
    # mitmproxy takes an answer only once it has begun the request.
    if not await connection.read():
        return
    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(_send(answer, connection))
        with suppress(OSError):
            while await connection.read():
                pass
        sending.cancel()


async def _send(answer: OwnAnswer, connection: Connection) -> None:
    connection.write(response_head(answer.status, {**answer.headers, "Transfer-Encoding": "chunked"}))
    # Without the last chunk, a cut stream looks cut.
    with suppress(EOFError):
        async with aclosing(answer.body()) as pieces:
            async for piece in pieces:
                connection.write(b"%x\r\n%s\r\n" % (len(piece), piece))
                await connection.drain()
        connection.write(b"0\r\n\r\n")
    connection.write_eof()
