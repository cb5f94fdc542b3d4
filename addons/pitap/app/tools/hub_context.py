"""Connects a running tool to the hub: the client, the tier, the user's limits and the ledger."""

import asyncio
import functools
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pitap.app.backend import Backend
from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.tiers import policy
from pitap.app.tiers.catalogs import Catalogs
from pitap.app.tiers.rejected import RejectedTiers
from pitap.app.tiers.tiering import Tiering
from pitap.app.tools.context import Context
from pitap.app.turns import Turns
from pitap.backend import copies, errors
from pitap.backend.credentials import Credential
from pitap.util import worker
from pitap.util.errors import PitapError
from pitap.util.fields import name
from pitap.wire.apis import paid_api
from pitap.wire.hosts import OWN_CLIENT
from pitap.wire.payload import Payload
from pitap.wire.tracker import Tracker
from pitap.wire.turn import Exchange, Origin

if TYPE_CHECKING:
    from pitap.backend.client import Client


@dataclass(kw_only=True)
class HubContext(Context):
    hub: Hub
    _live: LiveTurn | None = None
    _tuned: Draft | None = None

    async def offload[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound = functools.partial(work, *args, **kwargs)
        return await asyncio.to_thread(lambda: worker.call(bound) if self.hub.daemon else bound())

    async def client(self) -> Client:
        return await self.hub.service(Backend).client()

    async def default_codex_model(self, credential: Credential) -> str:
        catalog = await self.hub.service(Catalogs).get(credential.account or "")
        if not catalog or not catalog.default_model:
            raise PitapError("Cannot get the account's list of models. Name a model, or set ask.model.")
        return catalog.default_model

    async def tune(
        self, url: str, credential: Credential, body: dict[str, Any]
    ) -> tuple[dict[str, str], list[str]]:
        tiering, origin = self.hub.service(Tiering), self._origin(url, credential, body["model"])
        await self.hub.service(Turns).prepare(origin)
        if credential.account and tiering.choice(self.caller.session, self.caller.folder).tier in policy.PAID:
            await self.hub.service(Catalogs).get(credential.account)
        payload = Payload(json.dumps(body).encode())
        draft = Draft(payload, origin, self.caller.session, self.settings, body["model"])
        self._tuned = draft
        tiering.edit_tier(draft)
        if "text" not in body:
            tiering.edit_verbosity(draft)
        body.update(json.loads(draft.result().body))
        self.turn.tier_requested, self.turn.tier_sent = draft.tier_requested, body.get("service_tier")
        return draft.headers, draft.notes if tiering.decide(origin, body["model"]).inactive else []

    async def tier_rejected(self, error: errors.BackendError) -> bool:
        if self._tuned is None:
            return False
        answer = json.dumps({"error": {"message": str(error), **error.error}}).encode()
        if not self.hub.service(Tiering).tier_rejected(self._tuned, answer, error.status):
            return False
        # Without a daemon, this process may end before a write in the background does.
        await self.hub.service(RejectedTiers).save()
        return True

    async def sending(self, url: str, credential: Credential, model: str) -> Tracker:
        turns = self.hub.service(Turns)
        origin = self._origin(url, credential, model)
        await turns.prepare(origin)
        self._live = turns.follow(Exchange(self.turn, origin, url))
        copies.keep_in(self._live.exchange)
        self.turn.bill_to(origin.host, credential.login, credential.account)
        self.turn.model = name(model)
        self.turn.transport = "http"
        return self._live.tracker

    def _origin(self, url: str, credential: Credential, model: str) -> Origin:
        address = urlsplit(url)
        return Origin(
            address.netloc,
            credential.login or "api_key",
            OWN_CLIENT,
            "sse",
            account=credential.account,
            session=self.turn.session,
            project=self.caller.folder,
            model=model,
            # Only a classifier can be another provider's.
            api=paid_api(address.netloc, "POST", address.path, upgrade=False) or "decision",
        )

    @contextmanager
    def recording(self, *, always: bool) -> Iterator[None]:
        """Put the call in the ledger, unless it ended before it had a request to send."""
        turn, started = self.turn, time.monotonic()
        try:
            yield
            turn.outcome = turn.outcome or "completed"
        except asyncio.CancelledError:
            turn.outcome, turn.closed_by = turn.outcome or "cancelled", "client"
            raise
        except errors.BackendError as error:
            self.note_failure(error)
            raise
        finally:
            turn.outcome = turn.outcome or "failed"
            turn.duration_ms = turn.duration_ms or round((time.monotonic() - started) * 1000, 1)
            if self._live:
                self._live.end()
            elif always:
                self.hub.service(Turns).store(turn)
