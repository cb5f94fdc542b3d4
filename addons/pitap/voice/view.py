"""How voice looks: the strip in pi, and the same rows in the terminal panel."""

import math

from rich.cells import cell_len
from rich.text import Text

from pitap.core.text import plain
from pitap.voice.state import Phase, State
from pitap.voice.transcript import Utterance

BARS = "▁▂▃▄▅▆▇█"
COLOURS: dict[Phase, str] = {
    "listening": "green",
    "speaking": "cyan",
    "working": "magenta",
    "muted": "red",
    "recording": "red",
    "unsent": "red",
    "ready": "green",
}
DICTATION_KEYS: dict[Phase, str] = {
    "ready": "record",
    "recording": "stop and transcribe",
    "unsent": "try again",
}


def header(state: State, key: str, leave: str, width: int) -> Text:
    """The phase on the left, and as many of the keys on the right as fit."""
    line = Text.assemble(
        ("voice " if state.mode == "call" else "dictation ", "bold"),
        (f"● {state.phase}", COLOURS.get(state.phase, "yellow")),
    )
    if state.muted and state.phase != "muted":
        line.append(", muted", "red")
    if state.phase not in ("connecting", "ready", "opening"):
        line.append(f" {state.seconds // 60}:{state.seconds % 60:02}", "dim")
    does = ("unmute" if state.muted else "mute") if state.mode == "call" else DICTATION_KEYS.get(state.phase)
    hints = [f"{key} {does}", leave] if does else [leave]
    while hints and (gap := width - line.cell_len - cell_len("   ".join(hints))) < 2:
        hints.pop()
    return line.append(" " * gap + "   ".join(hints), "dim") if hints else line


def meters(state: State, width: int, longest: int) -> Text:
    cells = max(1, min(longest, (width - 11) // 2))
    line = Text.assemble(
        ("mic ", "dim"), (_meter(state.microphone, cells), "dim" if state.muted else "green")
    )
    if state.mode == "call":
        line.append("    pi ", "dim").append(_meter(state.speaker, cells), "cyan")
    return line


def utterance(said: Utterance, width: int | None = None) -> Text:
    """With a width, only the end of it that fits on one line."""
    speaker = ("you › ", "green") if said.role == "user" else (" pi › ", "cyan")
    text = said.text if width is None else _tail(said.text, width - len(speaker[0]))
    return Text.assemble(speaker, plain(text))


def strip(state: State, width: int) -> Text:
    rows = [header(state, state.key, "/voice off", width - 2), meters(state, width - 2, 16)]
    rows += [utterance(said, width - 2) for said in state.captions]
    return Text("\n", no_wrap=True, overflow="crop").join(Text(" ") + row for row in rows)


def summary(state: State | None) -> str:
    if state is None:
        return "Voice is off."
    return f"{state.mode.capitalize()} in {state.place}: {state.phase}."


def _meter(levels: list[float], cells: int) -> str:
    # The root spreads speech, which stays far below full scale, over the whole height.
    heights = (min(1.0, math.sqrt(5 * level)) for level in levels[-cells:])
    return "".join(BARS[round(height * (len(BARS) - 1))] for height in heights).rjust(cells, BARS[0])


def _tail(text: str, cells: int) -> str:
    if len(text) <= cells and cell_len(text) <= cells:
        return text
    text = text[-max(1, cells) :]
    while text and cell_len(text) >= cells:
        text = text[1:]
    return f"…{text}"
