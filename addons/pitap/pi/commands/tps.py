"""`/tps` shows the speed, and switches its display for this session."""

from pitap.pi.command import command, switch
from pitap.pi.line import Pen
from pitap.pi.session import PiSession
from pitap.pi.speed import SpeedDisplay

_USAGE = "/tps [status|help], or /tps [bar|line|ttft] on|off|toggle"
_PARTS = {"bar": "the footer's figures", "line": "the working line's figures", "ttft": "TTFT"}
_VERBS = {"on": "Show", "off": "Hide", "toggle": "Show or hide"}
_COMPLETIONS = [
    ("status", "The latest measurement, and what is shown"),
    *((word, f"{verb} all figures") for word, verb in _VERBS.items()),
    *((f"{part} {word}", f"{verb} {what}") for part, what in _PARTS.items() for word, verb in _VERBS.items()),
    ("help", "List these"),
]


@command("tps", "Tokens per second and TTFT", _COMPLETIONS)
async def tps(pi: PiSession, text: str) -> None:
    speed = pi.part(SpeedDisplay)
    words = text.lower().split()
    if words == ["help"]:
        pi.notify("\n".join(f"/tps {words:12} {effect}" for words, effect in _COMPLETIONS))
        return
    if words not in ([], ["status"]):
        part = words.pop(0) if words[0] in _PARTS else "enabled"
        speed.overrides[part] = switch(" ".join(words), getattr(speed.options, part), _USAGE)
        pi.changed.send()
    options = speed.options
    measured = Pen(color=False).line(speed.pieces(ttft=True), 80) or "Nothing is measured yet"
    parts = ", ".join(f"{part} {_on_or_off(getattr(options, part))}" for part in _PARTS)
    pi.notify(f"{measured}. Display {_on_or_off(options.enabled)}: {parts}.")


def _on_or_off(is_on: bool) -> str:
    return "on" if is_on else "off"
