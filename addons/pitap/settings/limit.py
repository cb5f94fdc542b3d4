"""Settings for what happens at a limit, and for alerts. A project's file can set none of them."""

from typing import Literal

from pitap.settings.base import Section, setting


class LimitSettings(Section):
    """What a run does when it meets a limit."""

    on_reached: Literal["ask", "wait", "stop"] = setting(
        "ask", "What a pi run does at a quota or budget limit; `ask` stops where there is no terminal."
    )
    longest_wait_hours: float = setting(24, "When a wait for a limit to lift is given up.", gt=0, le=8784)


class AlertSettings(Section):
    """What the user is warned of, and how."""

    warnings: bool = setting(True, "Warn of low quota, spent credits, lost caches and expiring resets.")
    notify: Literal["auto", "terminal", "desktop", "off"] = setting(
        "auto", "Where notifications go; `auto` is pi's terminal, or the desktop when no pi has one."
    )
    command: list[str] = setting(
        [], "A program and its arguments, run for each alert with JSON on standard input."
    )
