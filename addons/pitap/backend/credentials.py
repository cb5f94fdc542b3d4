"""Finds the credential that a call uses: its caller's, or none."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pitap
from pitap.backend.callers import Callers
from pitap.backend.errors import LoginError, LoginExpired, LoginMissing
from pitap.backend.profiles import Profile
from pitap.backend.tokens import Claims, claims_of
from pitap.store.paths import Paths, pi_agent_dir
from pitap.util.bounded import remember
from pitap.util.fields import number, text
from pitap.util.text import one_line
from pitap.wire.hosts import LOGIN_NAMES, Login, account_key, provider_of
from pitap.wire.identity import Identity, RunningPi
from pitap.wire.routes import Route

USER_AGENT = f"pitap/{pitap.__version__}"
HOW_TO_LOG_IN: dict[Login, str] = {
    "codex": "run `/login openai-codex` in pi",
    "chatgpt": "run `/login openai` in pi and sign in with ChatGPT",
    "api_key": "run `/login openai` in pi and enter an API key, or set OPENAI_API_KEY",
}
# pi refreshes below five minutes, so asking it at this margin always brings a new token.
_REFRESH_MARGIN_SECONDS = 60
_REMEMBERED_ACCOUNTS = 32
_HEADER_SAFE = re.compile(r"[\x21-\x7e]+")


@dataclass(frozen=True)
class Credential:
    """A token or key, with where it came from and the way that its calls take."""

    # None for the key of another provider.
    login: Login | None
    secret: str = field(repr=False)
    account_id: str | None = field(default=None, repr=False)
    expires_at: float | None = None
    # pi's name for the provider, and pi's folder. A token that was only seen in traffic has no provider.
    provider: str | None = None
    profile: Path = field(default_factory=pi_agent_dir)
    route: Route = field(default_factory=Route)

    def __post_init__(self) -> None:
        # An HTTP library would refuse these too, but its error quotes the header.
        if not self.secret or not _HEADER_SAFE.fullmatch(self.secret + (self.account_id or "")):
            raise LoginError(
                "The token or key is empty, or has a character that none can have. Enter it again."
            )

    @cached_property
    def claims(self) -> Claims:
        return claims_of(self.secret)

    @property
    def account(self) -> str | None:
        """The Codex account's key in the ledger and in sessions."""
        return account_key(self.account_id) if self.account_id else None

    @property
    def label(self) -> str:
        """The account's name in a dialog, such as `dev@example.com (Plus, openai-codex-2)`."""
        owner = self.claims.email or f"account {self.account}"
        plan = (self.claims.plan or "").replace("_", " ").title()
        details = ", ".join(filter(None, [plan, self.provider]))
        return one_line(f"{owner} ({details})" if details else owner)

    @property
    def how_to_renew(self) -> str:
        if self.login is None:
            return "check or replace it"
        if self.provider in (None, provider_of(self.login)):
            return HOW_TO_LOG_IN[self.login]
        return f"run `/login {self.provider}` in pi"

    @property
    def fresh(self) -> bool:
        return self.expires_at is None or self.expires_at - time.time() > _REFRESH_MARGIN_SECONDS

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()

    def headers(self) -> dict[str, str]:
        """Who is calling, for a request or a WebSocket handshake."""
        headers = {"Authorization": f"Bearer {self.secret}", "User-Agent": USER_AGENT}
        if self.login in ("codex", "chatgpt"):
            headers["originator"] = "pi"
        if self.account_id:
            headers["chatgpt-account-id"] = self.account_id
        if self.login == "codex" and self.claims.residency:
            headers["x-openai-internal-codex-residency"] = self.claims.residency
        return headers


def login_missing(login: Login) -> LoginMissing:
    return LoginMissing(f"This needs the {LOGIN_NAMES[login]}, which pi lacks: {HOW_TO_LOG_IN[login]}.")


def available_logins() -> set[Login]:
    """The logins of this process's own profile. It blocks, and never raises."""
    with suppress(LoginError):
        return Profile(Identity.own()).logins()
    return set()


class Credentials:
    """Gives each call its caller's credential, and background work that of the account it is for."""

    def __init__(self, paths: Paths | None = None) -> None:
        self.callers = Callers(paths or Paths.from_environment())
        # Codex tokens that a pi has used or named. Extensions keep some of them outside auth.json.
        self._seen: dict[str, Credential] = {}
        self._refreshing = asyncio.Lock()

    async def of(self, identity: Identity, login: Login) -> Credential:
        """The caller's credential of that kind, and no other."""
        if login == "codex" and identity.account:
            return await self.of_account(identity.account)
        profile = await self.callers.open(identity)
        if identity.pi:
            return await self._from_pi(identity.pi, profile, login)
        provider = profile.provider_for(login)
        if not provider:
            raise login_missing(login)
        if login == "api_key":
            key = await asyncio.to_thread(profile.key_of, provider, "OPENAI_API_KEY")
            return _credential(profile, provider, login, key or "")
        return await self._current(profile, provider, login)

    async def of_account(self, account: str) -> Credential:
        """A Codex account's credential, from whichever profile or pi has it."""
        holders = [
            (profile, provider)
            for profile in await self.callers.profiles()
            if (provider := profile.accounts().get(account))
        ]
        for profile, provider in holders:
            stored = _stored(profile, provider, "codex")
            if stored.fresh:
                return stored
        if holders:
            return await self._current(*holders[0], "codex")
        if self.callers.ever_stored(account):
            raise login_missing("codex")
        seen = self._seen.get(account)
        if not seen or seen.expired:
            raise LoginExpired(
                "pitap has no current token for the Codex account of this session, and will not use "
                f"another account. Send a message in that pi, or {HOW_TO_LOG_IN['codex']}."
            )
        return seen

    async def key_of(self, identity: Identity, provider: str, variable: str) -> Credential:
        """The caller's key for a provider other than OpenAI."""
        profile = await self.callers.open(identity)
        key = await identity.pi.secret_of(provider) if identity.pi else None
        key = key or await asyncio.to_thread(profile.key_of, provider, variable)
        if not key:
            raise LoginMissing(
                f"There is no key for {provider}: run `/login {provider}` in pi, or set {variable}."
            )
        return _credential(profile, provider, None, key)

    async def account_of(self, identity: Identity) -> str | None:
        """The caller's Codex account, whether or not its login still works."""
        if identity.account:
            return identity.account
        profile = await self.callers.open(identity)
        if identity.pi:
            with suppress(LoginError):
                return (await self._from_pi(identity.pi, profile, "codex")).account
        return profile.account_of(profile.provider_for("codex") or "")

    async def logins_of(self, identity: Identity) -> set[Login]:
        """The kinds of login in the caller's profile, expired or not. Never raises."""
        with suppress(LoginError):
            return (await self.callers.open(identity)).logins()
        return set()

    async def known_accounts(self) -> list[str]:
        """Every Codex account that a known profile or a running pi is logged in to."""
        stored = [account for profile in await self.callers.profiles() for account in profile.accounts()]
        return list(dict.fromkeys([*stored, *self._unstored_accounts()]))

    async def renewed(self, refused: Credential) -> Credential | None:
        """After a 401: the same Codex account's token, if pi has replaced it since."""
        if not refused.account:
            return None
        current = await self.of_account(refused.account)
        if current.secret == refused.secret:
            return None
        return replace(current, route=refused.route)

    def note(self, authorization: str, account_id: str) -> None:
        """Keep, in memory, the Codex login that a pi has just used."""
        secret = authorization.partition(" ")[2].strip()
        known = self._seen.get(account_key(account_id))
        if known and known.secret == secret:
            return
        with suppress(LoginError):
            self._keep(Credential("codex", secret, account_id, claims_of(secret).expires_at))

    def _keep(self, credential: Credential) -> None:
        if credential.account:
            remember(self._seen, credential.account, credential, _REMEMBERED_ACCOUNTS)

    def _unstored_accounts(self) -> list[str]:
        """Accounts that only an extension holds. A token that came from auth.json ends with its logout."""
        return [
            account
            for account, seen in reversed(self._seen.items())
            if not seen.expired and not self.callers.ever_stored(account)
        ]

    async def _from_pi(self, pi: RunningPi, profile: Profile, login: Login) -> Credential:
        provider = profile.provider_for(login) or provider_of(login)
        if profile.is_redirected(provider):
            raise login_missing(login)
        secret = await pi.secret_of(provider) or ""
        claims = claims_of(secret)
        sent = pi.account_sent_for(claims.account) if login == "codex" else None
        if sent:
            return replace(await self.of_account(sent), route=profile.route)
        if not secret and profile.entry(provider).get("type") == "oauth" and login in profile.logins():
            raise _not_refreshed(_stored(profile, provider, login))
        is_key = claims.expires_at is None
        if not secret or is_key != (login == "api_key"):
            raise login_missing(login)
        credential = _credential(profile, provider, login, secret, claims.expires_at)
        self._keep(credential)
        return credential

    async def _current(self, profile: Profile, provider: str, login: Login) -> Credential:
        """A stored login, which pi first refreshes if it is about to expire."""
        stale = _stored(profile, provider, login)
        if stale.fresh:
            return stale

        async def reread() -> Credential:
            return _stored(await asyncio.to_thread(Profile, profile.identity), provider, login)

        async with self._refreshing:
            # Another call may have had it refreshed while this one waited.
            current = await reread()
            if not current.fresh:
                await self._have_pi_refresh(profile, provider)
                current = await reread()
        if current.expired or current.account != stale.account:
            raise _not_refreshed(stale)
        return current

    async def _have_pi_refresh(self, profile: Profile, provider: str) -> None:
        # `pi auth check` loads no extensions, so only a running pi knows the providers that they add.
        running = self.callers.running_pi(profile.folder)
        if running and await running.secret_of(provider):
            return
        # This outlives a cancelled caller: stopping pi between refreshing and writing loses the login.
        await asyncio.to_thread(profile.ask_pi, provider)


def _stored(profile: Profile, provider: str, login: Login) -> Credential:
    entry = profile.entry(provider)
    expires_at = (number(entry.get("expires")) or 0) / 1000
    return _credential(profile, provider, login, text(entry.get("access")) or "", expires_at)


def _credential(
    profile: Profile, provider: str, login: Login | None, secret: str, expires_at: float | None = None
) -> Credential:
    account_id = claims_of(secret).account_id if login == "codex" else None
    if login and (not secret or (login == "codex" and not account_id)):
        raise LoginMissing(f"What pi has stored is not a {LOGIN_NAMES[login]}: {HOW_TO_LOG_IN[login]}.")
    return Credential(login, secret, account_id, expires_at, provider, profile.folder, profile.route)


def _not_refreshed(stale: Credential) -> LoginExpired:
    assert stale.login
    advice = f"Check the network, or {stale.how_to_renew}."
    if stale.provider != provider_of(stale.login):
        advice = f"Only a running pi can refresh {stale.provider}: open one, or {stale.how_to_renew}."
    return LoginExpired(f"The {LOGIN_NAMES[stale.login]} has expired and pi could not refresh it. {advice}")
