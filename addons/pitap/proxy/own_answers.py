"""Answers an HTTP flow with a stream that pitap makes itself."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import Protocol

from mitmproxy import http
from mitmproxy.net.http import http1

from pitap.proxy.connection import Connection
from pitap.proxy.mitm import flows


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
    head = http.Response.make(answer.status, headers=dict(answer.headers))
    del head.headers["Content-Length"]
    head.headers["Transfer-Encoding"] = "chunked"
    connection.write(http1.assemble_response_head(head))
    # Without the last chunk, a cut stream looks cut.
    with suppress(EOFError):
        async with aclosing(answer.body()) as pieces:
            async for piece in pieces:
                connection.write(b"%x\r\n%s\r\n" % (len(piece), piece))
                await connection.drain()
        connection.write(b"0\r\n\r\n")
    connection.write_eof()
