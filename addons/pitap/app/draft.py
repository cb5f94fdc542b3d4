"""Edits to one request, built aside so that a failure leaves the original whole."""

from dataclasses import dataclass, field

from msgspec import Raw

from pitap.app.session import Session
from pitap.settings import Settings
from pitap.wire.payload import Payload, encode
from pitap.wire.turn import Change, Origin

_LONGEST_SHOWN = 120


@dataclass(slots=True)
class Draft:
    """A request, with the edits that the hooks have asked for so far."""

    payload: Payload
    origin: Origin
    session: Session | None
    settings: Settings
    model: str | None
    # False for a client that is only observed: whatever is set is then dropped.
    editable: bool = True
    tier_requested: str | None = None
    updates: dict[str, Raw | None] = field(default_factory=dict)
    # On a WebSocket these belong to the handshake, and a change makes the client reconnect.
    headers: dict[str, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def current(self, key: str) -> Raw | None:
        """A top-level member, with the edits so far."""
        return self.updates.get(key, self.payload.members.get(key))

    def set(self, key: str, value: object, change: Change | None = None) -> None:
        """Set a top-level member, or remove it if the value is None. The value may hold Raw parts."""
        before = self.current(key)
        after = None if value is None else encode(value)
        if before != after:
            self.updates[key] = after
            self.changes.append(change or Change(key, shown(before), shown(after)))

    def result(self) -> Payload:
        """The request with the edits made."""
        if not self.updates:
            return self.payload
        return self.payload.edited(self.updates)


def shown(raw: Raw | None) -> str | None:
    """A value as a list of changes shows it: its JSON, or only its size if that is long."""
    if raw is None:
        return None
    if len(raw) > _LONGEST_SHOWN:
        return f"({len(raw):,} bytes)"
    return bytes(raw).decode(errors="replace")
