"""The tiers that OpenAI has rejected. They are kept on disk, so that a restart does not ask again."""

import asyncio
import time
from contextlib import suppress

import msgspec

from pitap.app.hub import Hub
from pitap.settings.tier import Tier
from pitap.util.bounded import remember
from pitap.util.files import write_atomically
from pitap.wire.turn import Origin

# A model may gain a tier, and an account may gain access to one.
KEPT_SECONDS = 86400
_MOST_KEPT = 1000
_LONGEST_MODEL_NAME = 200


class RejectedTiers:
    """When each tier was last rejected, by host, login, account and model."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._path = hub.paths.state / "rejected-tiers.json"
        self._writing = asyncio.Lock()
        self._rejected_at: dict[str, float] = {}
        # Without the file, a tier is tried once more.
        with suppress(OSError, msgspec.DecodeError):
            self._rejected_at = msgspec.json.decode(self._path.read_bytes(), type=dict[str, float])

    def seconds_left(self, tier: Tier, origin: Origin, model: str) -> float | None:
        """How long it is until a rejected tier is tried again. None if it may be sent now."""
        rejected_at = self._rejected_at.get(_key(tier, origin, model))
        if rejected_at is None:
            return None
        age = time.time() - rejected_at
        if not 0 <= age < KEPT_SECONDS:
            return None
        return KEPT_SECONDS - age

    def add(self, tier: Tier, origin: Origin, model: str) -> None:
        remember(self._rejected_at, _key(tier, origin, model), time.time(), _MOST_KEPT)
        self._hub.spawn(self.save(), "rejected tiers")

    async def forget(self, tier: Tier) -> None:
        """Let every model be asked for this tier again."""
        kept = {key: at for key, at in self._rejected_at.items() if not key.startswith(f"{tier} ")}
        if kept != self._rejected_at:
            self._rejected_at = kept
            await self.save()

    async def save(self) -> None:
        async with self._writing:
            await asyncio.to_thread(write_atomically, self._path, msgspec.json.encode(self._rejected_at))


def _key(tier: Tier, origin: Origin, model: str) -> str:
    return f"{tier} {origin.host} {origin.login} {origin.account} {model[:_LONGEST_MODEL_NAME]}"
