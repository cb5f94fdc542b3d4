"""The options that many commands share."""

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
session_option = click.option("--session", metavar="NAME", help="A session, by its name or a part of its id.")
