"""What pitap knows of one conversation of pi or another client."""

from dataclasses import dataclass
from pathlib import Path

from pitap.core.settings.tier import Tier
from pitap.core.turn import Exchange
from pitap.core.wire import Login


@dataclass(slots=True, eq=False)
class Session:
    id: str
    client: str = "pi"
    project: Path | None = None
    # The last model used or selected, and how it is reached. The login is None for another provider's.
    model: str | None = None
    host: str | None = None
    login: Login | None = None
    # The Codex account that this session's traffic last used.
    account: str | None = None
    # This session's own choice, which beats the settings until it lapses.
    tier: Tier | None = None
    tier_until: float | None = None
    # Whether a bridge is connected for it.
    attached: bool = False
    last_seen: float = 0.0
    in_flight: Exchange | None = None
