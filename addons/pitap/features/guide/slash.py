"""`/pitap`: a menu of every slash command of pitap's."""

from pitap.features.guide.welcome import welcome
from pitap.pi.command import COMMANDS, Command, Run, command
from pitap.pi.session import PickerRow, PiSession
from pitap.util.errors import UsageError

_ABOUT = PickerRow("about", "About", "What is on, and what this login lacks")
# These lead the menu; the rest follow in the order of the features.
_FIRST = ("fast", "openai-usage", "openai-stats", "openai-context", "openai-why", "openai-settings")


@command("pitap", "The menu of everything that pitap does")
async def menu(pi: PiSession, text: str) -> None:
    offered = _offered()
    if not pi.tui:
        pi.notify("\n".join(f"/{name}: {entry.description}" for name, entry in offered.items()))
        return
    rows = [PickerRow(name, f"/{name}", entry.description) for name, entry in offered.items()]
    name = await pi.pick("pitap", [*rows, _ABOUT])
    if name is None:
        return
    if name not in offered:
        pi.notify(await welcome(pi))
        return
    try:
        await offered[name].run(pi, "")
    except UsageError as usage:
        # The command needs more than its name.
        pi.notify(str(usage))
        pi.paste(f"/{name} ")


def _offered() -> dict[str, Command]:
    """The commands by name. One that has several names is listed under its last."""
    names: dict[Run, str] = {COMMANDS[name].run: name for name in _FIRST if name in COMMANDS}
    names |= {entry.run: name for name, entry in COMMANDS.items() if entry.run is not menu}
    return {name: COMMANDS[name] for name in names.values()}
