"""Serves the page from a process of its own, so that nothing here can slow a turn."""

import asyncio
import base64
import binascii
from collections.abc import Callable
from importlib import resources
from typing import Any

import tornado.httpserver
import tornado.web

from pitap.features.inspector import address, bodies, export, markup, views
from pitap.features.inspector.handlers import Guarded, Open, Site
from pitap.features.inspector.source import Missing, Source
from pitap.store.paths import Paths
from pitap.wire import content

_MEDIA_TYPES = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}


class Static(Open):
    """Serves the pages' static files."""

    def get(self, name: str) -> None:
        self.set_header("Content-Type", f"{_MEDIA_TYPES[name]}; charset=utf-8")
        if name == "page.css":
            self.write(markup.style_sheet())
        else:
            self.write((resources.files(__package__) / "static" / name).read_bytes())


class RawJson(Guarded):
    """Serves a turn's request or answer as JSON."""

    async def get(self, session_id: str, turn_id: str, side: str) -> None:
        def document() -> str:
            session = self.current_session(session_id)
            request = session.request(int(turn_id))
            if request is None:
                raise Missing(f"The texts of turn {turn_id} are not kept.")
            make = bodies.request_body if side == "request" else bodies.response_body
            return content.encodable(content.pretty(make(session.transcript, request)))

        self.write(await self.in_worker(document))
        self.set_header("Content-Type", "application/json; charset=utf-8")


class Picture(Guarded):
    """Serves one of the pictures in an item."""

    async def get(self, session_id: str, item_id: str, number: str) -> None:
        item = await self.in_worker(lambda: views.item_of(self.current_session(session_id), int(item_id)))
        try:
            media_type, encoded = markup.pictures(item)[int(number)].groups()
            self.write(base64.b64decode(encoded))
        except IndexError, binascii.Error:
            raise Missing("This picture is not kept.") from None
        self.set_header("Content-Type", media_type)


class Download(Guarded):
    """Serves a session or a turn as an exported file."""

    async def get(self, session_id: str, extension: str) -> None:
        choice = export.ExportOptions(
            as_har=extension == "har", turn_id=self.number("turn"), with_text=self.number("text") != 0
        )
        made = await self.in_worker(lambda: export.make(self.current_session(session_id), choice))
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", f'attachment; filename="pitap-session.{extension}"')
        self.write(made.content)


class Unknown(Guarded):
    """Answers at every other address."""

    def get(self) -> None:
        raise Missing("There is no page at this address.")


def _routes(mount: str) -> list[Any]:
    session = rf"/{mount}/session/([^/]+)"
    number = r"([0-9]{1,15})"
    return [
        (rf"/{mount}/", views.OverviewPage),
        (rf"/{mount}/(page\.css|page\.js|icon\.svg)", Static),
        (session, views.ConversationPage),
        (rf"{session}/turns", views.TurnsPage),
        (rf"{session}/context", views.ContextPage),
        (rf"{session}/diff", views.DiffPage),
        (rf"{session}/search", views.SearchPage),
        (rf"{session}/turn/{number}", views.TurnPage),
        (rf"{session}/turn/{number}/(request|response)", RawJson),
        (rf"{session}/item/{number}", views.ItemPage),
        (rf"{session}/item/{number}/picture/{number}", Picture),
        (rf"{session}/export\.(html|har)", Download),
    ]


async def serve(paths: Paths, port: int | None, wanted: str | None, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `on_ready` gets the address of the `wanted` session, or of the latest."""
    source = Source(paths)
    source.refresh()
    session_id = source.find(wanted)
    place, listener = address.claim(paths, port)
    application = tornado.web.Application(
        _routes(place.mount),
        site=Site(place, source),
        default_handler_class=Unknown,
        # The first address has the token in it.
        log_function=lambda _: None,
    )
    listener.setblocking(False)
    tornado.httpserver.HTTPServer(application, max_body_size=1024).add_sockets([listener])
    links = address.Links(place.mount, session_id or "")
    first = links.session if session_id else links.home
    on_ready(f"http://127.0.0.1:{place.port}{first(token=place.token)}")
    await asyncio.Event().wait()
