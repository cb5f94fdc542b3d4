"""What pitap knows of one conversation of pi or another client."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pitap.settings.tier import Tier
from pitap.wire.hosts import Login
from pitap.wire.identity import Identity
from pitap.wire.routes import Route
from pitap.wire.titles import title_of
from pitap.wire.turn import Exchange

# A client with no bridge never says that it has left.
QUIET_SECONDS = 600


@dataclass(slots=True, eq=False, weakref_slot=True)
class Session:
    """One conversation, as the daemon knows it from its turns and from pi's bridge."""

    id: str
    # The name that it has in pi.
    name: str | None = None
    # The start of its first prompt, masked. It must never reach the disk.
    first_prompt: str | None = None
    client: str = "pi"
    project: Path | None = None
    # The last model used or selected, and how it is reached. The login is None for another provider's.
    model: str | None = None
    host: str | None = None
    login: Login | None = None
    # The session's Codex account: the one that pi has for it, or that its traffic last used.
    account: str | None = None
    # Known once a bridge has been connected for it.
    identity: Identity | None = None
    # The tier that someone chose for this session. It beats the parent's and the settings until it lapses.
    tier: Tier | None = None
    tier_until: float | None = None
    # The session that started this one as a sub-agent.
    parent: Session | None = None
    # The id of the session that this one is a fork of.
    forked_from: str | None = None
    # The mark in the proxy URL of the pi that is attached for it.
    launch: str | None = None
    # The way out that the same URL holds.
    route: Route = field(default_factory=Route)
    # Where pi sends an OpenAI model's requests, if that is neither OpenAI nor in `proxy.gateways`.
    unnamed_gateway: str | None = None
    # Whether a bridge is connected for it.
    attached: bool = False
    # Why the requests of the attached pi go round the proxy, if they do.
    bypass: str | None = None
    # When its last bridge went away.
    left_at: float = 0.0
    last_seen: float = 0.0
    in_flight: Exchange | None = None
    # Whether pi is compacting its history.
    is_compacting: bool = False

    @property
    def title(self) -> str | None:
        """What people know it by."""
        return self.name or self.first_prompt

    @property
    def has_ended(self) -> bool:
        """Whether its pi, or its parent's, has left; or else whether it has long been quiet."""
        if self.attached or self.in_flight:
            return False
        if any(not each.attached and each.left_at >= self.last_seen for each in self.lineage()):
            return True
        return time.time() - self.last_seen > QUIET_SECONDS

    def note_prompt(self, text: str) -> None:
        """Keep the start of a prompt, if it is the first."""
        if not self.first_prompt:
            self.first_prompt = title_of(text)

    def lineage(self) -> Iterator[Session]:
        """This session, its parent, its parent's parent and so on."""
        session: Session | None = self
        while session:
            yield session
            session = session.parent

    def caller(self) -> Identity:
        """Whose calls are made for this session. With no pi to ask, they use the account of its turns."""
        if self.identity and self.identity.pi:
            return self.identity
        known = next((each.identity for each in self.lineage() if each.identity), Identity.own())
        return replace(known, pi=None, account=self.account)

    def follow(self, parent: Session | None) -> None:
        """Become a sub-agent of `parent`, unless that would make this session its own ancestor."""
        if parent and self in parent.lineage():
            return
        self.parent = parent
