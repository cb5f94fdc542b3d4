"""Which logins a pi session has now. Extensions add providers and switch between them, so pi is asked."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pitap.app.backend import Backend
from pitap.backend.errors import LoginError
from pitap.backend.tokens import claims_of
from pitap.pi.session import PiSession
from pitap.util.errors import PitapError
from pitap.util.fields import text
from pitap.wire.hosts import Login
from pitap.wire.turn import Exchange

# Long enough for pi to refresh a login.
_ANSWER_TIMEOUT_SECONDS = 20


class _Swap(NamedTuple):
    """An extension sends turns on one account while pi names another, or none."""

    named: str | None
    sent: str


class SessionLogins:
    """Answers for one pi as `core.identity.RunningPi`, and keeps `session.account` in step with it."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._callers = pi.hub.service(Backend).credentials.callers
        self._providers: dict[Login, str] = {}
        # The Codex account that auth.json held for the session's provider at the last look.
        self._stored: str | None = None
        self._swap: _Swap | None = None
        pi.identity = replace(pi.identity, pi=self)
        self._callers.pi_started(pi.identity.profile, self)
        pi.listen(pi.hub.hooks.turn_started, self._turn_started)
        pi.ended.connect(self._ended)

    def provider_for(self, login: Login) -> str | None:
        return self._providers.get(login)

    async def secret_of(self, provider: str) -> str | None:
        # A suspended pi must not hold up the other callers of its profile for good.
        with suppress(PitapError, TimeoutError):
            async with asyncio.timeout(_ANSWER_TIMEOUT_SECONDS):
                return text(await self._pi.ask("ctx.modelRegistry.getApiKeyForProvider", provider))
        return None

    def account_sent_for(self, named: str | None) -> str | None:
        if self._swap and self._swap.named == named:
            return self._swap.sent
        return None

    def update(self) -> None:
        """Follow pi's latest facts: the user may have switched provider, or logged in anew."""
        session = self._pi.session
        # Where two pis have one session open, its calls belong to the one that is in use.
        session.identity = self._pi.identity
        provider = self._pi.facts.provider
        if session.login and provider and self._providers.get(session.login) != provider:
            self._providers[session.login] = provider
            if session.login == "codex":
                session.account = None
                self._stored = None
                self._swap = None
        self._pi.spawn(self._look_up_account())

    async def _look_up_account(self) -> None:
        """Reads pi's files. Asking pi could make it refresh a login that the user is not about to use."""
        session = self._pi.session
        asked_for = self._providers.get("codex")
        try:
            profile = await self._callers.open(self._pi.identity)
            stored = profile.account_of(profile.provider_for("codex") or "")
        except LoginError:
            return
        if asked_for != self._providers.get("codex") or stored == self._stored:
            return
        self._stored = stored
        session.account = self.account_sent_for(stored) or stored
        self._pi.hub.hooks.session_changed.send(session)

    def _turn_started(self, exchange: Exchange) -> None:
        origin = exchange.origin
        if origin.session != self._pi.id or origin.login != "codex" or not origin.account:
            return
        self._swap = None
        if origin.account != self._stored:
            self._pi.spawn(self._check_for_swap(origin.account))

    async def _check_for_swap(self, sent: str) -> None:
        provider = self._providers.get("codex")
        if not provider:
            return
        named = claims_of(await self.secret_of(provider) or "").account
        if named != sent and provider == self._providers["codex"]:
            self._swap = _Swap(named, sent)

    def _ended(self) -> None:
        identity = self._pi.identity
        self._callers.pi_ended(identity.profile, self)
        if self._pi.session.identity is identity:
            self._pi.session.identity = replace(identity, pi=None)
