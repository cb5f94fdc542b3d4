import time
from collections.abc import Iterator
from contextlib import suppress

import click

from pitap.cli import control, daemon
from pitap.store.paths import Paths
from pitap.util.errors import PitapError


@click.command("web")
@click.option("--port", type=click.IntRange(1, 65535), help="By default, any free port.")
@click.option("--open/--no-open", "browse", default=True, help="Open a browser.")
def command(port: int | None, browse: bool) -> None:
    """Browse recent and live turns in mitmweb, with credentials redacted."""
    import asyncio

    paths = Paths.from_environment()
    daemon.ensure(paths)
    from pitap.features.viewer import server

    def ready(url: str) -> None:
        click.echo(f"mitmweb is at {url}\nPress Ctrl+C to stop.")

    with suppress(KeyboardInterrupt):
        asyncio.run(server.serve(_feed(paths), port or 0, browse, ready))


def _feed(paths: Paths) -> Iterator[bytes]:
    """Carries on across restarts of the daemon."""
    while True:
        with suppress(PitapError, OSError):
            yield from control.lines(paths, "/feed", {})
        time.sleep(1)


COMMANDS = {"web": command}
