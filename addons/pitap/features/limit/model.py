"""A limit that has stopped a run."""

from typing import Literal

import msgspec

from pitap.pi.session import PiSession
from pitap.util.periods import soon
from pitap.util.text import format_duration
from pitap.wire.hosts import Login

# The Codex login's allowance, the ChatGPT sign-in's, or a stop that the user set.
Kind = Literal["quota", "sign_in", "budget"]


class Limit(msgspec.Struct, frozen=True, rename="camel"):
    """All that is needed to wait for a limit. The bridge holds it, so a new daemon can take over."""

    kind: Kind
    # Such as "The 5h limit is reached".
    headline: str
    login: Login
    account: str | None
    provider: str | None
    model: str | None
    seen_at: float
    # None when nobody has said.
    lifts_at: float | None
    # Set once the run is to wait.
    gives_up_at: float | None = None
    # Whether the user chose to wait, and so is not asked again if the next request is refused too.
    is_wait_chosen: bool = False
    # How often in a row the limit seemed to have lifted, and had not.
    relapses: int = 0
    # Added to pi's error. Without the word "cancelled", pi suggests reporting the limit as a bug.
    remark: str = "The request was cancelled. The work so far is kept."

    @property
    def can_be_awaited(self) -> bool:
        """Whether its end can be told without sending a model request."""
        return self.kind != "sign_in" or self.lifts_at is not None

    def applies_to(self, pi: PiSession) -> bool:
        """Whether the session still has the model and the account that were refused."""
        if (pi.facts.provider, pi.facts.model) != (self.provider, self.model):
            return False
        return self.login != "codex" or pi.session.account in (None, self.account)

    def describe(self, now: float) -> str:
        """What is reached, and until when."""
        if self.lifts_at is None:
            return f"{self.headline}, and there is no word of when it resets."
        if self.lifts_at <= now:
            return f"{self.headline}, and its reset is due."
        wait = format_duration(self.lifts_at - now)
        return f"{self.headline}. It resets in {wait} ({soon(self.lifts_at, now)})."
