"""What pitap knows of one conversation of pi or another client."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pitap.settings.tier import Tier
from pitap.wire.hosts import Login
from pitap.wire.identity import Identity
from pitap.wire.turn import Exchange


@dataclass(slots=True, eq=False, weakref_slot=True)
class Session:
    id: str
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
    # The mark in the proxy URL of the pi that is attached for it.
    launch: str | None = None
    # Whether a bridge is connected for it.
    attached: bool = False
    last_seen: float = 0.0
    in_flight: Exchange | None = None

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
