"""The floor: an asyncio proxy that ends TLS on both sides and looks at nothing."""

import asyncio
import contextlib
import socket
import ssl
import sys
from urllib.parse import urlsplit

from tests.standin.certificates import server_context

from .service import serve_until_input_ends

UPSTREAM = urlsplit(sys.argv[1])
TRUST = ssl.create_default_context(cafile=sys.argv[2])


class Pipe(asyncio.Protocol):
    def __init__(self, other):
        self.data_received = other.write
        self._other = other

    def connection_lost(self, _):
        self._other.close()


async def relay(reader, client):
    request = await reader.readuntil(b"\r\n\r\n")
    host = request.split()[1].decode().removesuffix(":443")
    answers, server = await asyncio.open_connection(UPSTREAM.hostname, UPSTREAM.port)
    server.write(request)
    established = await answers.readuntil(b"\r\n\r\n")
    await server.start_tls(TRUST, server_hostname=host)
    client.write(established)
    await client.start_tls(server_context(host))
    server.transport.set_protocol(Pipe(client))
    with contextlib.suppress(OSError):
        # The first request may be in the stream's buffer already; the rest bypasses the stream.
        server.write(await reader.read(1 << 30))
        client.transport.set_protocol(Pipe(server))


async def serve(listener):
    await (await asyncio.start_server(relay, sock=listener, limit=1 << 30)).serve_forever()


# asyncio turns Nagle's algorithm off only for sockets that name their protocol.
listener = socket.socket(proto=socket.IPPROTO_TCP)
listener.bind(("127.0.0.1", 0))
listener.listen()
serve_until_input_ends(listener.getsockname()[1], lambda: asyncio.run(serve(listener)))
