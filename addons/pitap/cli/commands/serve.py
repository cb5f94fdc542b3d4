import click

from pitap.store.daemon_file import DaemonInfo

port_option = click.option("--port", type=click.IntRange(1, 65535), help="Listen here, for this run only.")


@click.command("serve")
@port_option
def command(port: int | None) -> None:
    """Run the daemon in the foreground."""
    from pitap.daemon.run import run

    def ready(info: DaemonInfo) -> None:
        click.echo(f"pitap is listening on 127.0.0.1:{info.proxy_port}. Press Ctrl+C to stop.")

    run(port, ready)
