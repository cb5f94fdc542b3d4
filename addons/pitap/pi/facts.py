"""What the bridge reports. The other end is bridge/events.ts."""

from typing import Any, Literal

import msgspec

from pitap.app.prices.lists import PiCost


class _Reported(msgspec.Struct, rename="camel", frozen=True):
    pass


class Start(_Reported, frozen=True):
    """How a session began."""

    id: str
    cwd: str
    mode: Literal["tui", "rpc", "json", "print"] = "tui"
    # pi's reason (startup, reload, new, resume, fork), or `reconnect` after the daemon was away.
    reason: str = "startup"
    # The id of the session that this one is a fork of.
    forked_from: str | None = None
    # The id of the session that started this one as a sub-agent.
    parent: str | None = None
    fast: bool = False
    busy: bool = False
    # It opened before the daemon was there, with the tools of an earlier session.
    had_head_start: bool = False
    # The files that pi's commands and tools come from.
    extensions: list[str] = []


class Terminal(_Reported, frozen=True):
    """The terminal that pi draws on."""

    columns: int = 80
    rows: int = 24
    images: Literal["kitty", "iterm2"] | None = None
    true_color: bool = True
    # A character cell's width and height in pixels.
    cell: tuple[float, float] = (9, 18)


class Totals(_Reported, frozen=True):
    """The tokens and cost of the session so far, as pi counts them."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cost: float | None = 0


class Context(_Reported, frozen=True):
    """How full the model's context window is."""

    context_window: float = 0
    percent: float | None = None


class Facts(_Reported, frozen=True):
    """The session's name, model and usage, which the bridge sends again as they change."""

    name: str | None = None
    # The start of it. It must never reach the disk.
    first_prompt: str | None = None
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    oauth: bool = False
    # None for a model that is not in pi's catalog.
    cost: PiCost | None = None
    thinking: str | None = None
    context: Context | None = None
    totals: Totals = Totals()


class Surroundings(_Reported, frozen=True):
    """What pi's own footer would show. Reported only while pitap's stands in its place."""

    branch: str | None = None
    statuses: list[tuple[str, str]] = []


class Event(_Reported, frozen=True):
    """Something that happened in pi.

    Under pi's own names: agent_start, agent_end, agent_settled (aborted), turn_start,
    tool_execution_start and tool_execution_end (tool_call_id, is_error), message_end (role and
    text; not for tool results), after_provider_response (status), ui_prompt_start, ui_prompt_end,
    session_before_compact, session_compact, session_compact_failed, session_before_tree, session_tree,
    model_select.

    pitap's: request, first_event, content (chars), aborted, resize, typing.
    """

    type: str
    # Seconds on pi's monotonic clock; 0 for model_select, resize and typing.
    at: float = 0
    tool_call_id: str | None = None
    is_error: bool = False
    aborted: bool = False
    status: int | None = None
    chars: int = 0
    role: str | None = None
    text: str = ""
    custom_type: str | None = None
    details: Any = None
    stop_reason: str | None = None
    error_message: str | None = None
    output_tokens: float | None = None


class Compaction(_Reported, frozen=True):
    """pi is about to compact."""

    first_kept_entry_id: str
    tokens_before: float
    is_split_turn: bool
    reason: str
    instructions: str | None = None
