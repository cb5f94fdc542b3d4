"""Streams an answer that is arriving on a WebSocket. Only the proxy, which makes the tickets, comes here."""

import contextlib

from tornado.iostream import StreamClosedError
from tornado.web import HTTPError

from pitap.daemon.api import Endpoint
from pitap.proxy.carrier import Carrier


class CarriedAnswer(Endpoint):
    async def get(self, ticket: str) -> None:
        answer = self.hub.service(Carrier).answers.pop(ticket, None)
        if not answer:
            raise HTTPError(404)
        try:
            self.set_status(answer.status)
            self.clear_header("Server")
            for header, value in answer.headers.items():
                self.set_header(header, value)
            with contextlib.suppress(StreamClosedError):
                await self.flush()
                async for piece in answer.body():
                    self.write(piece)
                    await self.flush()
        finally:
            answer.release()
            if not answer.whole:
                # Without the last chunk, a cut stream looks cut.
                self.detach().close()


ROUTES = [(r"/carried/(\w+)", CarriedAnswer)]
