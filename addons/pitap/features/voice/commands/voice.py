"""`pitap voice`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pitap.cli import actions, control
from pitap.cli.options import json_option
from pitap.store.paths import Paths
from pitap.util import session_names
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain

if TYPE_CHECKING:
    from pitap.features.voice.messages import Device
    from pitap.settings.voice import VoiceSettings

input_option = click.option("--input", "input_device", metavar="NAME", help="The microphone, this once.")


@click.group("voice", invoke_without_command=True)
@click.option("--session", metavar="ID", help="The pi session to work in: the start or end of its id.")
@click.option("--alone", is_flag=True, help="Conversation only, even if pi is running.")
@click.option("--voice", metavar="NAME", help="The voice, this once.")
@input_option
@click.option("--output", "output_device", metavar="NAME", help="The speaker, this once.")
@click.pass_context
def command(context: click.Context, /, session: str | None, alone: bool, **options: str | None) -> None:
    """Talk with pi. Space mutes, and Escape hangs up."""
    if context.invoked_subcommand:
        return
    if session is not None and alone:
        raise UsageError("Give --session or --alone, not both.")
    overrides = {name: value for name, value in options.items() if value is not None}
    _settings().overridden(overrides)
    session_id = None
    if session is not None:
        session_id = _find_session(session)

    from pitap.features.voice import panel

    panel.require_terminal("In pi, use /live.")
    if not alone and not session_id:
        session_id = _pick_session()
    panel.run("call", session_id, overrides)


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Show the state, and the pi sessions to choose from."""
    answer = _status()
    if as_json:
        actions.print_json(answer)
        return
    import msgspec

    from pitap.features.voice.state import VoiceState
    from pitap.features.voice.view import summary

    click.echo(summary(msgspec.convert(answer["state"], VoiceState | None)))
    for session in answer["sessions"]:
        click.echo(plain(f"  {session['id']}  {session['folder']}"))


@command.command()
def off() -> None:
    """End voice, wherever it was started."""
    was_on = _ask_daemon("off", {"was_on": False})["was_on"]
    click.echo("Voice is off." if was_on else "Voice was not on.")


@command.command()
def mute() -> None:
    """Mute or unmute the call, wherever it was started."""
    muted = _ask_daemon("mute", {"muted": None})["muted"]
    if muted is None:
        raise PitapError("There is no call to mute. Start one with `pitap voice`.")
    click.echo("The microphone is muted." if muted else "The microphone is on.")


@command.command()
@json_option
def devices(as_json: bool) -> None:
    """List the microphones and speakers."""
    import asyncio

    import msgspec

    from pitap.features.voice.check import survey
    from pitap.util.render import render, table

    found = asyncio.run(survey(_settings()))
    if as_json:
        actions.print_json(msgspec.to_builtins({"devices": found.devices, "problems": found.problems}))
    else:
        listing = table("device", "microphone", "speaker")
        for device in found.devices:
            listing.add_row(device.name, _mark(device, "input"), _mark(device, "output"))
        if found.devices:
            click.echo(render(listing, width=actions.terminal_width(), color=actions.wants_color()))
        for problem in found.problems:
            click.echo(f"pitap: {plain(problem)}", err=True)
    if found.problems:
        raise SystemExit(1)


def _mark(device: Device, direction: str) -> str:
    if direction in device.chosen_for:
        return "chosen"
    if direction in device.directions:
        return "yes"
    return ""


def _settings() -> VoiceSettings:
    from pitap.store.settings import SettingsStore

    return SettingsStore(Paths.from_environment()).get(Path.cwd()).voice


def _ask_daemon(verb: str, without_daemon: dict[str, Any]) -> Any:
    try:
        return control.post(Paths.from_environment(), f"/voice/{verb}", {})
    except control.NotRunning:
        return without_daemon


def _status() -> Any:
    return _ask_daemon("status", {"state": None, "sessions": []})


def _find_session(part: str) -> str:
    """The id of the one pi session with this name or part of an id."""
    labels = {session["id"]: session["label"] for session in _status()["sessions"]}
    return session_names.pick(part, labels, listed_by="pitap voice status")


def _pick_session() -> str | None:
    """The id of the pi session to work in, asking if need be. None is for conversation only."""
    sessions = _status()["sessions"]
    # Speech becomes commands, so only the one pi working right here is taken without asking.
    if len(sessions) == 1 and Path.cwd().is_relative_to(sessions[0]["folder"]):
        return str(sessions[0]["id"])
    if not sessions:
        return None
    for number, session in enumerate(sessions, 1):
        click.echo(plain(f"{number}  {session['label']}  {session['folder']}"), err=True)
    click.echo("0  none: conversation only", err=True)
    number = click.prompt("Which pi should do the work?", 1, type=click.IntRange(0, len(sessions)), err=True)
    if number == 0:
        return None
    return str(sessions[number - 1]["id"])
