"""`pitap completions`."""

import click


@click.command("completions")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes pitap's commands.

    For bash or zsh, put `eval "$(pitap completions SHELL)"` into its start-up file. For fish, save the
    script as ~/.config/fish/completions/pitap.fish.
    """
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "pitap", "_PITAP_COMPLETE").source())
