"""`pitap help`."""

import click


@click.command("help")
@click.argument("words", nargs=-1, metavar="[COMMAND]...")
@click.pass_context
def command(context: click.Context, words: tuple[str, ...]) -> None:
    """List the commands, or explain one."""
    place = context.find_root()
    for word in words:
        group = place.command
        found = group.get_command(place, word) if isinstance(group, click.Group) else None
        if found is None:
            raise click.UsageError(f"`{place.command_path}` has no command {word!r}. Try `pitap help`.")
        place = click.Context(found, place, word)
    click.echo(place.get_help())
