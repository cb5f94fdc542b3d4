"""What the commands that serve a page to the user's browser share."""

import os
import socket
import sys
import threading
from collections.abc import Callable

import click

from pitap.util.errors import PitapError


def options[F: Callable[..., None]](command: F) -> F:
    """Add `--port` and `--open/--no-open` to a command."""
    port = click.option("--port", type=click.IntRange(1, 65535), help="By default, any free port.")
    browse = click.option("--open/--no-open", "browse", default=True, help="Open a browser.")
    return port(browse(command))


def listen(port: int | None) -> socket.socket:
    """A listening socket on loopback."""
    try:
        return socket.create_server(("127.0.0.1", port or 0))
    except OSError:
        raise PitapError(f"Port {port} is taken. Leave out --port, and a free one is used.") from None


def announce(what: str, url: str, *, browse: bool) -> None:
    """Print a page's address, and open it if there is a screen to open it on."""
    import webbrowser

    click.echo(f"{what} is at {url}\nPress Ctrl+C to stop.")
    if browse and _has_screen():
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


def _has_screen() -> bool:
    """Whether there is a graphical screen. Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
