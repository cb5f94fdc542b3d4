"""The escape sequence that makes a terminal show a notification."""

from collections.abc import Mapping

from pitap.util.text import one_line

_BELL = "\a"
_END = "\x1b\\"


def notification(text: str, environment: Mapping[str, str]) -> str:
    """The sequence for the terminal that these variables name. The bell is for one that knows none."""
    text = one_line(text)
    if "KITTY_WINDOW_ID" in environment or environment.get("TERM") == "xterm-kitty":
        sequence = f"\x1b]99;;pitap: {text}{_END}"
    elif environment.get("TERM_PROGRAM") == "iTerm.app" or environment.get("LC_TERMINAL") == "iTerm2":
        sequence = f"\x1b]9;pitap: {text}{_END}"
    else:
        # A semicolon would end the text.
        sequence = f"\x1b]777;notify;pitap;{text.replace(';', ',')}{_END}"
    if "TMUX" in environment:
        escaped = sequence.replace("\x1b", "\x1b\x1b")
        sequence = f"\x1bPtmux;{escaped}{_END}"
    return sequence + _BELL
