"""Settings for the pet."""

from typing import Literal

from pitap.settings.base import ANY, Section, setting

State = Literal[
    "idle", "running-right", "running-left", "waving", "jumping", "failed", "waiting", "running", "review"
]
Placement = Literal["inline-right", "inline-left", "badge", "stacked", "habitat"]


class PetSettings(Section):
    """The pet in pi's footer."""

    enabled: bool = setting(False, "Show a pet in pi's footer.", project=ANY)
    slug: str = setting("", "The pet's folder name; the first ready pet if empty.", project=ANY)
    placement: Placement = setting(
        "inline-right", "Where the pet is, next to the footer's text.", project=ANY
    )
    size: int = setting(10, "The pet's width in terminal cells.", project=ANY, ge=4, le=16)
    state: State = setting("idle", "The animation while pi waits for you.", project=ANY)
    thinking_state: State = setting("review", "The animation while the model works.", project=ANY)
    tool_state: State = setting("running", "The animation while a tool runs.", project=ANY)
    failed_tool_state: State = setting("failed", "The animation played once when a tool fails.", project=ANY)
    idle_emotes: bool = setting(True, "Wave or jump now and then while pi waits.", project=ANY)
    idle_emote_interval: float = setting(30, "Seconds between those, roughly.", project=ANY, ge=5, le=300)
