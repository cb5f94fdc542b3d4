"""How voice looks: the strip in pi, and the same rows in the terminal panel."""

import math

from rich.cells import cell_len
from rich.text import Text

from pitap.features.voice.state import Phase, VoiceState
from pitap.features.voice.transcript import Utterance
from pitap.util.text import plain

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
SPEAKERS = {"user": ("you › ", "green"), "assistant": (" pi › ", "cyan")}
DICTATION_KEYS: dict[Phase, str] = {
    "ready": "record",
    "recording": "stop and transcribe",
    "unsent": "try again",
}


def header(state: VoiceState, key: str, leave_hint: str, width: int) -> Text:
    """The phase on the left, and as many of the keys on the right as fit."""
    line = Text.assemble(
        ("voice " if state.mode == "call" else "dictation ", "bold"),
        (f"● {state.phase}", COLOURS.get(state.phase, "yellow")),
    )
    if state.muted and state.phase != "muted":
        line.append(", muted", "red")
    if state.phase not in ("connecting", "ready", "opening"):
        line.append(f" {state.seconds // 60}:{state.seconds % 60:02}", "dim")
    hints = [leave_hint]
    key_action = _key_action(state)
    if key_action:
        hints.insert(0, f"{key} {key_action}")
    while hints:
        joined = "   ".join(hints)
        gap = width - line.cell_len - cell_len(joined)
        if gap >= 2:
            return line.append(" " * gap + joined, "dim")
        hints.pop()
    return line


def _key_action(state: VoiceState) -> str | None:
    """What the voice key would do now."""
    if state.mode == "dictation":
        return DICTATION_KEYS.get(state.phase)
    if state.muted:
        return "unmute"
    return "mute"


def meters(state: VoiceState, width: int, max_cells: int) -> Text:
    """The recent levels of the microphone and, in a call, of the speaker."""
    cells = max(1, min(max_cells, (width - 11) // 2))
    line = Text.assemble(
        ("mic ", "dim"), (_meter(state.microphone, cells), "dim" if state.muted else "green")
    )
    if state.mode == "call":
        line.append("    pi ", "dim").append(_meter(state.speaker, cells), "cyan")
    return line


def utterance(said: Utterance, width: int | None = None) -> Text:
    """One turn, after its speaker's name. With a width, only the end of it that fits on one line."""
    name, colour = SPEAKERS[said.role]
    text = said.text
    if width is not None:
        text = _tail(text, width - len(name))
    return Text.assemble((name, colour), plain(text))


def strip(state: VoiceState, width: int) -> Text:
    """The rows above pi's editor: the header, the meters and the live captions."""
    rows = [header(state, state.key, "/voice off", width - 2), meters(state, width - 2, 16)]
    rows += [utterance(said, width - 2) for said in state.captions]
    return Text("\n", no_wrap=True, overflow="crop").join(Text(" ") + row for row in rows)


def summary(state: VoiceState | None) -> str:
    """One sentence on where voice is on, and what it is doing."""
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
