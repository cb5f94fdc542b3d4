"""Settings for quota readings and banked resets. A project's file may change only how quota is shown."""

from typing import Literal

from pitap.settings.base import ANY, Section, setting

AutoRedeem = Literal["useful", "always", "off"]


class UsageSettings(Section):
    """How the Codex quota is read and shown."""

    poll: bool = setting(True, "Ask for the Codex quota while a pi is active and its traffic brings none.")
    poll_seconds: float = setting(60, "How old a reading may get before that.", ge=1, le=86400)
    reset_times: bool = setting(True, "Show each window's countdown in the footer.", project=ANY)
    with_any_model: bool = setting(
        False, "Show the Codex quota in the footer with an API key or another provider too.", project=ANY
    )
    catalog_version: str = setting(
        "0.182.0",
        "The `client_version` for which the Codex model catalog is fetched; an old one hides new models.",
        pattern=r"^\d{1,5}\.\d{1,5}\.\d{1,5}$",
    )


class ResetSettings(Section):
    """When banked resets are redeemed without asking."""

    auto_redeem: AutoRedeem = setting(
        "useful",
        "Redeem a banked reset ten minutes before it expires; `useful` skips one that would gain nothing.",
    )
