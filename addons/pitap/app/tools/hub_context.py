"""Connects a running tool to the hub: the client, the tier, the user's limits and the ledger."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pitap.app.backend import Backend
from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.own_call import OwnCall
from pitap.app.tiers import policy
from pitap.app.tiers.catalogs import Catalogs
from pitap.app.tiers.rejected import RejectedTiers
from pitap.app.tiers.tiering import Tiering
from pitap.app.tools.context import Context
from pitap.app.turns import Turns
from pitap.backend import copies, errors
from pitap.backend.credentials import Credential
from pitap.util.errors import PitapError
from pitap.wire.apis import Api, paid_api
from pitap.wire.payload import Payload
from pitap.wire.tracker import Tracker

if TYPE_CHECKING:
    from pitap.backend.client import Client


@dataclass(kw_only=True)
class HubContext(Context):
    """The context of a real tool call."""

    hub: Hub
    call: OwnCall
    _tuned: Draft | None = None

    async def offload[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.hub.offload(functools.partial(work, *args, **kwargs))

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
        tiering = self.hub.service(Tiering)
        origin = self.call.origin(url, credential, body["model"], _api_of(url))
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
        self.turn.tier_requested = draft.tier_requested
        self.turn.tier_sent = body.get("service_tier")
        if tiering.decide(origin, body["model"]).inactive:
            return draft.headers, draft.notes
        return draft.headers, []

    async def tier_rejected(self, error: errors.BackendError) -> bool:
        if self._tuned is None:
            return False
        answer = json.dumps({"error": {"message": str(error), **error.error}}).encode()
        if not self.hub.service(Tiering).tier_rejected(self._tuned, answer, error.status):
            return False
        # Without a daemon, this process may end before a write in the background does.
        await self.hub.service(RejectedTiers).save()
        return True

    async def sending(self, url: str, credential: Credential | None, model: str) -> Tracker:
        live = await self.call.begin(url, credential, model, _api_of(url))
        copies.keep_in(live.exchange)
        return live.tracker

    def note_failure(self, error: errors.BackendError) -> None:
        self.call.note_failure(error)


def _api_of(url: str) -> Api:
    address = urlsplit(url)
    # Only a classifier can be another provider's.
    return paid_api(address.netloc, "POST", address.path, upgrade=False) or "decision"
