"""Other ways to reach the stand-in: as an `https://` proxy, as a SOCKS proxy, and with no proxy at all."""

import asyncio
import contextlib
import re
import ssl
import subprocess
from urllib.parse import quote

from tests.standin.certificates import server_context
from tests.standin.endpoints import gateway

from .isolated import require_own_network

_ADDRESSES = {"api.openai.com": "127.0.0.2", "chatgpt.com": "127.0.0.3"}


@contextlib.contextmanager
def tls_front(standin):
    """Yields the URL of a port that ends TLS and passes the rest to `standin`."""

    async def serve(reader, writer):
        await _join(reader, writer, *await asyncio.open_connection("127.0.0.1", standin.port))

    with _listening(standin, serve, ssl=server_context("localhost")) as port:
        yield f"https://localhost:{port}"


@contextlib.contextmanager
def socks_front(standin, user="me", password="invented"):
    """Yields the URL of a SOCKS5 proxy that wants a password, and takes only names that `standin` serves."""

    async def counted(reader):
        return await reader.readexactly((await reader.readexactly(1))[0])

    async def serve(reader, writer):
        if await reader.readexactly(1) != b"\5" or 2 not in await counted(reader):
            writer.write(b"\5\xff")
            return
        writer.write(b"\5\2")
        await reader.readexactly(1)
        if (await counted(reader), await counted(reader)) != (user.encode(), password.encode()):
            writer.write(b"\1\1")
            return
        writer.write(b"\1\0")
        if await reader.readexactly(4) != b"\5\1\0\3":
            writer.write(b"\5\x08\0\1" + bytes(6))
            return
        host = (await counted(reader)).decode()
        tunnel = await _tunnel(standin, host, int.from_bytes(await reader.readexactly(2)))
        writer.write(b"\5\0\0\1" + bytes(6))
        await _join(reader, writer, *tunnel)

    with _listening(standin, serve) as port:
        yield f"socks5://{user}:{quote(password)}@127.0.0.1:{port}"


@contextlib.contextmanager
def as_the_hosts_themselves(standin, folder):
    """Make OpenAI's names lead to `standin` with no proxy. Only in a namespace that has just loopback."""
    require_own_network()
    hosts_file = folder / "hosts"
    lines = [f"{address} {host}\n" for host, address in _ADDRESSES.items()]
    hosts_file.write_text("".join(["127.0.0.1 localhost\n", *lines]))
    subprocess.run(["mount", "--bind", hosts_file, "/etc/hosts"], check=True)
    with contextlib.ExitStack() as stack:
        stack.callback(subprocess.run, ["umount", "/etc/hosts"], check=True)
        for host, address in _ADDRESSES.items():

            async def serve(reader, writer, host=host):
                await _join(reader, writer, *await _tunnel(standin, host, 443))

            stack.enter_context(_listening(standin, serve, address, 443))
        yield


@contextlib.contextmanager
def local_gateway(standin):
    """Yields the base URL of the stand-in's gateway as a plain `http://` server on this machine."""
    context = ssl.create_default_context(cafile=standin.ca_file)

    async def serve(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        far_reader, far_writer = await _tunnel(standin, gateway.HOST, 443)
        await far_writer.start_tls(context, server_hostname=gateway.HOST)
        # One request to a connection, since only the first has its Host header changed.
        head = re.sub(rb"(?im)^connection:.*\n", b"", head)
        far_writer.write(
            re.sub(rb"(?im)^host:.*", b"Connection: close\r\nHost: %s\r" % gateway.HOST.encode(), head)
        )
        await _join(reader, writer, far_reader, far_writer)

    with _listening(standin, serve) as port:
        yield f"http://localhost:{port}/team/openai"


@contextlib.contextmanager
def _listening(standin, serve, address="127.0.0.1", port=0, **options):
    """Serve on the stand-in's loop, which ends what is left when it stops."""

    async def accept(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            await serve(reader, writer)

    async def close():
        server.close()

    server = standin.call(asyncio.start_server(accept, address, port, **options))
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        standin.call(close())


async def _tunnel(standin, host, port):
    reader, writer = await asyncio.open_connection("127.0.0.1", standin.port)
    writer.write(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
    if not (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200"):
        writer.close()
        raise ConnectionRefusedError(host)
    return reader, writer


async def _join(reader, writer, far_reader, far_writer):
    await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
