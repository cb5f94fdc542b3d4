import time
from collections.abc import Iterator
from contextlib import suppress

import click

from pitap.cli import control, daemon, pages
from pitap.store.paths import Paths
from pitap.util.errors import PitapError


@click.command("web")
@pages.options
def command(port: int | None, browse: bool) -> None:
    """Browse recent and live turns in mitmweb, with credentials redacted."""
    import asyncio

    paths = Paths.from_environment()
    daemon.ensure(paths)
    from pitap.features.viewer import server

    with suppress(KeyboardInterrupt):
        asyncio.run(
            server.serve(_feed(paths), port, lambda url: pages.announce("mitmweb", url, browse=browse))
        )


def _feed(paths: Paths) -> Iterator[bytes | None]:
    """The feed's lines across restarts of the daemon, with None whenever it is not there."""
    while True:
        with suppress(PitapError, OSError):
            yield from control.lines(paths, "/feed", {})
        yield None
        time.sleep(1)


COMMANDS = {"web": command}
