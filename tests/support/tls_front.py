"""Makes the stand-in an `https://` proxy."""

import asyncio
import contextlib
import threading

from tests.standin.certificates import server_context


async def _copy(reader, writer):
    with contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@contextlib.contextmanager
def tls_front(standin):
    """Yields the URL of a port that ends TLS and passes the rest to `standin`."""

    async def relay(reader, writer):
        theirs, ours = await asyncio.open_connection("127.0.0.1", standin.port)
        await asyncio.gather(_copy(reader, ours), _copy(theirs, writer))

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        server = runner.run(asyncio.start_server(relay, "127.0.0.1", 0, ssl=server_context("localhost")))
        (thread := threading.Thread(target=loop.run_forever)).start()
        try:
            yield f"https://localhost:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
