"""The tools that a person runs directly. Their results join the conversation."""

import asyncio

from pitap.pi.line import DIM, Pen
from pitap.pi.session import PiSession, PiSessions
from pitap.pi.toolbox import Toolbox, content, usage_of
from pitap.util.text import one_line


async def run_typed(pi: PiSession, tool: str, arguments: dict[str, object], doing: str) -> None:
    """Run a tool for a slash command, showing `doing` until it reports progress of its own."""
    if pi.tui:
        # pi takes no prompt while a command runs. An image can take minutes, and is paid for by then.
        pi.spawn(_run(pi, tool, arguments, doing), outlive=True)
    else:
        await _run(pi, tool, arguments, doing)


async def _run(pi: PiSession, tool: str, arguments: dict[str, object], doing: str) -> None:
    task = asyncio.current_task()
    assert task
    widget = f"running-{id(task)}"

    def show(progress: str) -> None:
        line = f" {one_line(progress)[-200:]} (ctrl+c to cancel)"
        pi.set_widget(widget, [Pen(pi.color).paint(line, DIM)])

    def cancel(key: str) -> None:
        task.cancel()
        pi.notify("Cancelled.")

    # Escape would be the usual key, but one press too many after stopping the agent would lose the image.
    release = pi.capture(["ctrl+c"], cancel, spare=True)
    try:
        show(f"{doing}…")
        result = await pi.part(Toolbox).call(tool, arguments, show, is_user=True)
    finally:
        release()
        pi.set_widget(widget, None)
    if pi.link.closed:
        for other in pi.hub.service(PiSessions):
            if other.tui and other.folder == pi.folder and result.images:
                other.notify(f"From an earlier session: {result.text}")
        return
    pi.send_message("pitap-result", content(result), {"tool": tool, "data": result.data}, run=False)
    if result.turn and (usage := usage_of(result.turn)):
        pi.tell(
            "pi.appendUsage", {"kind": tool, "provider": "pitap", "model": result.turn.model, "usage": usage}
        )
