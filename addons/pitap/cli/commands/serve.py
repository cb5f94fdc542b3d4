"""`pitap serve`."""

import click

from pitap.store.daemon_file import DaemonInfo

port_option = click.option("--port", type=click.IntRange(1, 65535), help="Listen here, for this run only.")


@click.command("serve")
@port_option
@click.option("--as-service", is_flag=True, hidden=True)
def command(port: int | None, as_service: bool) -> None:
    """Run the daemon in the foreground."""
    from pitap.daemon.run import AlreadyRunning, run

    def ready(info: DaemonInfo) -> None:
        click.echo(f"pitap is listening on 127.0.0.1:{info.proxy_port}. Press Ctrl+C to stop.")

    try:
        run(port, ready)
    except AlreadyRunning:
        # After a crash a pi is quicker than systemd or launchd, which would repeat a failure without end.
        if not as_service:
            raise
