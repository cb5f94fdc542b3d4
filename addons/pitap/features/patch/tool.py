"""`apply_patch`: edits files with the patch format that Codex models are trained on."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from pitap.app.session import Session
from pitap.app.tools.agent import AgentTools
from pitap.app.tools.context import Context
from pitap.app.tools.paths import implied_umask
from pitap.app.tools.tool import Parameters, Result, Tool
from pitap.features.patch import patching
from pitap.features.patch.parse import GRAMMAR
from pitap.features.patch.patching import Patched
from pitap.features.patch.through_pi import PiWorkspace
from pitap.settings import Settings

if TYPE_CHECKING:
    from rich.console import RenderableType

# Below this, matching holds up other streams for less time than a worker process takes to start.
_LIGHT_WORK = 4 * 2**20
_PI_TOOLS = ("read", "edit", "write")
_CODEX_MODEL = re.compile(r"gpt-([5-9]|\d\d\b|daybreak)|.*codex")

_DESCRIPTION = """\
Edit files with one patch, which applies completely or not at all.
*** Begin Patch
*** Add File: new.txt
+line
*** Update File: app.py
*** Move to: optional.py
@@ optional earlier line
 context
-old
+new
*** Delete File: old.txt
*** End Patch
Put chunks in file order, with enough context: the first match is used. \
A chunk of just `+` lines goes after its `@@` line, or last. Add and Move never overwrite."""


class PatchParameters(Parameters):
    input: str = Field(description="The whole patch, from `*** Begin Patch` to `*** End Patch`.")


def is_codex_model(session: Session | None) -> bool:
    """Whether a session runs on one of OpenAI's models that know the format: GPT-5 and later."""
    return bool(session and session.login and _CODEX_MODEL.match(session.model or ""))


def _enabled(settings: Settings, session: Session | None) -> bool:
    wanted = settings.tools.apply_patch
    return wanted == "on" or (wanted == "auto" and is_codex_model(session))


async def _run(parameters: PatchParameters, context: Context) -> Result[Patched]:
    if context.caller.agent_tools:
        patched = await _apply_through_pi(parameters.input, context.caller.agent_tools, context.paths.state)
    else:
        patched = await _apply_on_disk(parameters.input, context)
    return Result(patched["summary"], patched)


async def _apply_through_pi(patch: str, tools: AgentTools, state: Path) -> Patched:
    tools.require(*_PI_TOOLS)
    workspace = PiWorkspace(tools, state)
    # A guard may wait for the user, which must not tie up a thread that the proxy needs.
    thread = ThreadPoolExecutor(1, "patch")
    try:
        return await asyncio.wrap_future(thread.submit(patching.apply_in, workspace, patch))
    finally:
        thread.shutdown(wait=False)


async def _apply_on_disk(patch: str, context: Context) -> Patched:
    folder = context.caller.folder
    umask = 0
    if folder and context.caller.client == "http":
        umask = await asyncio.to_thread(implied_umask, folder)
    work = partial(patching.apply, patch, folder, context.paths.state, umask=umask)
    if len(patch) > _LIGHT_WORK or await asyncio.to_thread(patching.size, patch, folder) > _LIGHT_WORK:
        return await context.offload(work)
    return await asyncio.to_thread(work)


def _card(patched: Patched, expanded: bool) -> RenderableType:
    from pitap.features.patch.diffs import card

    return card(patched, expanded)


TOOL = Tool(
    name="apply_patch",
    label="Patch",
    description=_DESCRIPTION,
    snippet="Add, change, move or delete files",
    guidelines=("Prefer apply_patch for editing workspace files.",),
    parameters=PatchParameters,
    output=Patched,
    run=_run,
    card=_card,
    enabled=_enabled,
    switch="tools.apply_patch",
    local=True,
    sequential=True,
    grammar=GRAMMAR,
    needs=_PI_TOOLS,
)
