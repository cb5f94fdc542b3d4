import sys
from contextlib import suppress
from pathlib import Path

import click

from pitap.cli import pages
from pitap.cli.options import session_option
from pitap.store.paths import Paths
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain


@click.command("inspect")
@session_option
@pages.options
def inspect(session: str | None, port: int | None, browse: bool) -> None:
    """Open a page with each session's conversation, context and cost."""
    import asyncio

    from pitap.features.inspector import server

    def announce(url: str) -> None:
        pages.announce("The page", url, browse=browse)

    with suppress(KeyboardInterrupt):
        asyncio.run(server.serve(Paths.from_environment(), port, session, announce))


@click.command("export")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    required=True,
    help="The file to write, or - for standard output.",
)
@session_option
@click.option("--turn", type=click.IntRange(1, 2**62), help="Only this turn, with its whole context.")
@click.option(
    "--format", "kind", type=click.Choice(["html", "har"]), help="By default, har for a .har file, else html."
)
@click.option("--no-text", is_flag=True, help="Only shapes, sizes and timings, for a public bug report.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def export(
    output: Path, session: str | None, turn: int | None, kind: str | None, no_text: bool, force: bool
) -> None:
    """Save a session or a turn as one redacted HTML or HAR file."""
    from pitap.features.inspector import export
    from pitap.features.inspector.source import Source

    to_stdout = str(output) == "-"
    if not to_stdout and output.exists() and not force:
        raise UsageError(f"{output} exists. Add --force to replace it.")
    as_har = kind == "har" if kind else output.suffix.lower() == ".har"
    found = export.session_of(Source(Paths.from_environment()), session, turn)
    made = export.make(found, export.ExportOptions(as_har=as_har, turn_id=turn, with_text=not no_text))
    if to_stdout:
        sys.stdout.buffer.write(made.content)
        return
    _save(output, made.content)
    click.echo(plain(f"Wrote {output}. {made.description}"))


def _save(file: Path, content: bytes) -> None:
    from pitap.util.files import write_atomically

    try:
        if file.exists() and not file.is_file():
            file.write_bytes(content)
        else:
            write_atomically(file, content)
    except OSError as error:
        raise PitapError(f"{file} could not be written: {error.strerror}.") from None


COMMANDS = {"inspect": inspect, "export": export}
