"""A paid call that pitap makes itself. It passes the same gate as a turn, and gets a row in the ledger."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.turns import Turns
from pitap.backend.credentials import Credential
from pitap.backend.errors import BackendError, Interrupted
from pitap.util.fields import name
from pitap.wire.apis import Api
from pitap.wire.hosts import OWN_CLIENT
from pitap.wire.turn import Exchange, Origin, Turn


class OwnCall:
    """One call of a tool, or one use of the voice service.

    Do the work inside `recording`, and await `begin` just before the first paid request.
    """

    def __init__(self, hub: Hub, turn: Turn) -> None:
        self.turn = turn
        self._turns = hub.service(Turns)
        self._live: LiveTurn | None = None

    def origin(self, url: str, credential: Credential | None, model: str | None, api: Api) -> Origin:
        """Who is calling, as the hooks see it. Without a login of OpenAI's, it counts as an API key's."""
        login = None
        account = None
        if credential:
            login = credential.login
            account = credential.account
        project = None
        if self.turn.project:
            project = Path(self.turn.project)
        return Origin(
            urlsplit(url).netloc,
            login or "api_key",
            OWN_CLIENT,
            "sse",
            account=account,
            session=self.turn.session,
            project=project,
            model=model,
            api=api,
        )

    async def check(self, origin: Origin) -> None:
        """Raise Refused if the user's limits would stop this call. Nothing is recorded."""
        await self._turns.prepare(origin)
        self._turns.admit(origin)

    async def begin(self, url: str, credential: Credential | None, model: str | None, api: Api) -> LiveTurn:
        """Pass the gate; from then on the call belongs in the ledger. Raises Refused."""
        origin = self.origin(url, credential, model, api)
        await self._turns.prepare(origin)
        self._live = self._turns.follow(Exchange(self.turn, origin, url))
        login = credential.login if credential else None
        self.turn.bill_to(origin.host, login, origin.account)
        self.turn.model = name(model)
        self.turn.transport = "http"
        return self._live

    def note_failure(self, error: BackendError) -> None:
        """Put the cause of a failure in the row."""
        turn = self.turn
        turn.outcome = "cut" if type(error) is Interrupted else "failed"
        turn.status = error.status or turn.status
        turn.error = error.code or type(error).__name__

    @contextmanager
    def recording(self, *, always: bool = False) -> Iterator[None]:
        """Put the call in the ledger when it ends. One that never began is left out, unless `always`."""
        turn = self.turn
        started = time.monotonic()
        try:
            yield
            turn.outcome = turn.outcome or "completed"
        except asyncio.CancelledError:
            turn.outcome = turn.outcome or "cancelled"
            turn.closed_by = "client"
            raise
        except BackendError as error:
            self.note_failure(error)
            raise
        finally:
            turn.outcome = turn.outcome or "failed"
            turn.duration_ms = turn.duration_ms or round((time.monotonic() - started) * 1000, 1)
            if self._live:
                self._live.end()
            elif always:
                self._turns.store(turn)
