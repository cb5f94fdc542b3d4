"""The page's address and token. They are kept between runs, so that bookmarks go on working."""

import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import msgspec

from pitap.cli import pages
from pitap.store.paths import Paths
from pitap.util.errors import PitapError
from pitap.util.files import write_atomically


class Address(msgspec.Struct):
    """Where the inspector is served, and the token that opens it."""

    port: int = 0
    token: str = msgspec.field(default_factory=lambda: secrets.token_urlsafe(24))
    # The first part of every path. A browser sends a cookie to all ports of a host, but only for its path.
    mount: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))


def claim(paths: Paths, port: int | None) -> tuple[Address, socket.socket]:
    """Listen on the given port, or else on the last run's if it is free."""
    file = paths.state / "inspector.json"
    address = Address()
    with suppress(FileNotFoundError, msgspec.DecodeError):
        address = msgspec.json.decode(file.read_bytes(), type=Address)
    try:
        listener = pages.listen(port or address.port)
    except PitapError:
        if port:
            raise
        # Most likely another `pitap inspect` has it, and keeps the bookmarks.
        listener = pages.listen(None)
        return Address(listener.getsockname()[1]), listener
    address.port = listener.getsockname()[1]
    write_atomically(file, msgspec.json.encode(address))
    return address, listener


@dataclass(frozen=True)
class Links:
    """Makes the paths of the page. Parameters that are None are left out."""

    mount: str
    session_id: str = ""

    def home(self, path: str = "", **parameters: object) -> str:
        query = urlencode({name: value for name, value in parameters.items() if value is not None})
        return f"/{self.mount}/{path}?{query}".removesuffix("?")

    def of(self, session_id: str) -> Links:
        return Links(self.mount, session_id)

    def session(self, *path: object, **parameters: object) -> str:
        parts = ["session", quote(self.session_id, safe=""), *map(str, path)]
        return self.home("/".join(parts), **parameters)
