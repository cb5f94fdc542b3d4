"""The tools that a person runs directly. Their results join the conversation."""

import asyncio
from collections.abc import Iterable

from pitap.backend.decisions import MODELS
from pitap.core.errors import UsageError
from pitap.core.text import one_line
from pitap.pi.attached import Attached, Bridges
from pitap.pi.command import command
from pitap.pi.line import DIM, Pen
from pitap.pi.toolbox import Toolbox, content, usage_of


@command("openai-image", "Generate an image from a prompt")
async def image(pi: Attached, text: str) -> None:
    if not text:
        raise UsageError("Usage: /openai-image <prompt>")
    await _start(pi, "openai_image", {"prompt": text}, "Generating the image")


@command("openai-websearch", "Search the web, and add the cited answer to the session")
async def websearch(pi: Attached, text: str) -> None:
    if not text:
        raise UsageError("Usage: /openai-websearch <query>")
    await _start(pi, "openai_websearch", {"query": text}, "Searching")


def _decisions(pi: Attached, typed: str) -> Iterable[str | tuple[str, str]]:
    yield "models", "List the classifiers"
    yield "off", "Take the tool away from models"
    yield from (f"use {model}" for model in MODELS)


@command("openai-decisions", "Show or choose the classifier behind openai_decide", _decisions)
async def decisions(pi: Attached, text: str) -> None:
    match text.split():
        case []:
            await pi.show_action("decide.status")
        case [word] if word.lower() in ("status", "models", "off"):
            await pi.show_action(f"decide.{word.lower()}")
        case [word, model] if word.lower() == "use":
            await pi.show_action("decide.use", model=model)
        case _:
            raise UsageError("Usage: /openai-decisions [models|use provider/model|off]")


async def _start(pi: Attached, tool: str, arguments: dict[str, str], doing: str) -> None:
    if pi.tui:
        # pi takes no prompt while a command runs. An image can take minutes, and is paid for by then.
        pi.spawn(_run(pi, tool, arguments, doing), outlive=True)
    else:
        await _run(pi, tool, arguments, doing)


async def _run(pi: Attached, tool: str, arguments: dict[str, str], doing: str) -> None:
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
        for other in pi.hub.service(Bridges):
            if other.tui and other.folder == pi.folder and result.images:
                other.notify(f"From an earlier session: {result.text}")
        return
    pi.send_message("pitap-result", content(result), {"tool": tool, "data": result.data}, run=False)
    if result.turn and (usage := usage_of(result.turn)):
        pi.tell(
            "pi.appendUsage", {"kind": tool, "provider": "pitap", "model": result.turn.model, "usage": usage}
        )
