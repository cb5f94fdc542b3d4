"""What every address of the page shares: its guard, its headers, its errors and its frame."""

import asyncio
import hashlib
import hmac
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import msgspec
import tornado.web

from pitap.app.signals import unexpected_failure
from pitap.features.insight.session_report import SessionReport
from pitap.features.inspector import allowance, markup
from pitap.features.inspector.address import Address, Links
from pitap.features.inspector.source import Missing, SessionData, Source, Texts
from pitap.util.errors import PitapError, UsageError

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Prompts stay off the disk, the browser's cache included.
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_COOKIE = "pitap_inspect"
_COOKIE_DAYS = 365
_SIDEBAR_SESSIONS = 25


@dataclass
class Frame:
    """What stands beside every page."""

    report: SessionReport
    curves: list[allowance.Curve]
    has_daemon: bool


class Site:
    """The state of the running page. All reading and rendering is done in its one thread."""

    def __init__(self, address: Address, source: Source) -> None:
        self.address = address
        self.source = source
        self.worker = ThreadPoolExecutor(1, "inspector")
        self._frame: tuple[bytes, Frame] | None = None

    def frame(self, version: bytes) -> Frame:
        if self._frame is None or self._frame[0] != version:
            curves = self.source.read(lambda db: allowance.curves(db, time.time()))
            self._frame = (
                version,
                Frame(self.source.listing(_SIDEBAR_SESSIONS), curves, self.source.has_daemon),
            )
        return self._frame[1]


class Open(tornado.web.RequestHandler):
    """An address that holds nothing private."""

    @property
    def site(self) -> Site:
        site: Site = self.settings["site"]
        return site

    @property
    def links(self) -> Links:
        return Links(self.site.address.mount)

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        # A site whose name was pointed at this machine is refused here.
        if self.request.host_name not in ("127.0.0.1", "localhost"):
            raise tornado.web.HTTPError(403)

    def log_exception(self, *_: Any) -> None:
        """Tornado would print the address, which can hold the token. The page names the error."""

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs.get("exc_info", (None, None))[1]
        if isinstance(error, PitapError):
            self.set_status({Missing: 404, UsageError: 400}.get(type(error), 503))
            self.finish(markup.render("error", links=self.links, problem=str(error)))
        elif error and not isinstance(error, tornado.web.HTTPError):
            problem = unexpected_failure(error)
            self.finish(markup.render("error", links=self.links, problem=problem))
        else:
            # A stranger is not told the mount.
            is_mounted = self.request.path.startswith(self.links.home())
            self.finish(markup.render("locked", links=self.links if is_mounted else None))


class Guarded(Open):
    """Needs the token. It comes once in the address, and from then on in a cookie."""

    def prepare(self) -> None:
        super().prepare()
        token = self.site.address.token
        in_address = self.get_query_argument("token", None)
        offered = in_address or self.get_cookie(_COOKIE) or ""
        if not hmac.compare_digest(offered.encode(errors="replace"), token.encode()):
            raise tornado.web.HTTPError(403)
        if in_address:
            path = self.links.home()
            self.set_cookie(
                _COOKIE, token, path=path, expires_days=_COOKIE_DAYS, httponly=True, samesite="Lax"
            )
            self.redirect(self.request.path)

    def number(self, name: str) -> int | None:
        """A whole number in the query."""
        text = self.get_query_argument(name, "")
        if not text:
            return None
        if not (text.isascii() and text.isdigit() and len(text) < 16):
            raise UsageError(f"“{name}” has to be a whole number.")
        return int(text)

    async def in_worker[T](self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.site.worker.submit(work))

    def current_session(self, session_id: str) -> SessionData:
        """A session's latest data. Only for the worker thread."""
        source = self.site.source
        source.refresh()
        return source.session(source.texts(session_id))


class Page(Guarded):
    """A page in the frame. The browser asks for it again and again, and gets it only when it has changed."""

    template: str

    def values(self, texts: Texts | None, *path: str) -> dict[str, object]:
        """What the template needs. It runs in the worker thread."""
        raise NotImplementedError

    async def get(self, session_id: str | None = None, *path: str) -> None:
        page = await self.in_worker(lambda: self._render(session_id, path))
        if page is None:
            self.set_status(304)
        else:
            self.write(page)

    def _render(self, session_id: str | None, path: tuple[str, ...]) -> str | None:
        source = self.site.source
        now = time.time()
        # Times on the page are given to the minute.
        frame_version = b"%s %d" % (source.refresh(), now // 60)
        version = hashlib.sha256(frame_version)
        texts = source.texts(session_id) if session_id else None
        if texts:
            transcript = texts.transcript
            version.update(
                msgspec.json.encode([transcript.cursor, len(transcript.requests), texts.streaming])
            )
        tag = f'"{version.hexdigest()[:16]}"'
        if self.request.headers.get("If-None-Match") == tag:
            return None
        return markup.render(
            self.template,
            frame=self.site.frame(frame_version),
            links=self.links.of(session_id or ""),
            tab=self.template,
            version=tag,
            now=now,
            **self.values(texts, *path),
        )
