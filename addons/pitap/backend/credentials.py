"""pi's logins. pitap only reads them: a refresh token works once, so only pi may use it."""

import asyncio
import base64
import json
import os
import re
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pitap
from pitap.backend.errors import LoginError, LoginExpired, LoginMissing
from pitap.core.bounded import remember
from pitap.core.loose import member, number, parse_object, text
from pitap.core.wire import LOGIN_NAMES, Login, account_key, provider_of
from pitap.store.paths import pi_agent_dir
from pitap.store.programs import find_pi

USER_AGENT = f"pitap/{pitap.__version__}"
HOW_TO_LOG_IN: dict[Login, str] = {
    "codex": "run `/login openai-codex` in pi",
    "chatgpt": "run `/login openai` in pi and sign in with ChatGPT",
    "api_key": "run `/login openai` in pi and enter an API key, or set OPENAI_API_KEY",
}
# pi refreshes below five minutes, so asking it at this margin always brings a new token.
_MARGIN = 60
_PI_TIMEOUT = 45
_REMEMBERED_ACCOUNTS = 32
_HEADER_SAFE = re.compile(r"[\x21-\x7e]+")


@dataclass(frozen=True)
class Credential:
    # None for the key of another provider.
    login: Login | None
    secret: str = field(repr=False)
    account_id: str | None = field(default=None, repr=False)
    expires_at: float | None = None

    def __post_init__(self) -> None:
        # An HTTP library would refuse these too, but its error quotes the header.
        if not self.secret or not _HEADER_SAFE.fullmatch(self.secret + (self.account_id or "")):
            raise LoginError(
                "The token or key is empty, or has a character that none can have. Enter it again."
            )

    @property
    def account(self) -> str | None:
        """The Codex account's key in the ledger and in sessions."""
        return account_key(self.account_id) if self.account_id else None

    @property
    def fresh(self) -> bool:
        return self.expires_at is None or self.expires_at - time.time() > _MARGIN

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
        return headers


def available_logins(environ: Mapping[str, str] = os.environ) -> set[Login]:
    """The logins that pi has, expired or not. Costs one small read, and never raises."""
    with suppress(LoginError):
        return _logins(_read_auth() or {}, environ)
    return set()


def stored_account() -> str | None:
    """The key of the Codex account in pi's `auth.json`. As cheap as `available_logins`."""
    with suppress(LoginError):
        return _from_entry("codex", member(_read_auth(), "openai-codex")).account
    return None


def login_missing(login: Login) -> LoginMissing:
    return LoginMissing(f"This needs the {LOGIN_NAMES[login]}, which pi lacks: {HOW_TO_LOG_IN[login]}.")


class _Seen(NamedTuple):
    credential: Credential
    # Whether pi had it from somewhere other than auth.json, such as an extension that switches accounts.
    unlisted: bool


class Credentials:
    def __init__(self) -> None:
        self._in_traffic: dict[str, _Seen] = {}
        self._asking_pi = asyncio.Lock()

    def note(self, authorization: str, account_id: str) -> None:
        """Keep, in memory, the Codex login that a pi has just used."""
        secret = authorization.partition(" ")[2].strip()
        if not _HEADER_SAFE.fullmatch(secret) or not _HEADER_SAFE.fullmatch(account_id):
            return
        account = account_key(account_id)
        seen = self._in_traffic.get(account)
        if not seen or seen.credential.secret != secret:
            credential = Credential("codex", secret, account_id, number(_claims(secret).get("exp")))
            seen = _Seen(credential, account != stored_account())
        remember(self._in_traffic, account, seen, _REMEMBERED_ACCOUNTS)

    def accounts(self) -> list[str]:
        """The Codex accounts that the user is logged in to, the default one first."""
        unlisted = [
            key
            for key, seen in reversed(self._in_traffic.items())
            if seen.unlisted and not seen.credential.expired
        ]
        return [account for account in dict.fromkeys([stored_account(), *unlisted]) if account]

    async def get(
        self, login: Login, account: str | None = None, *, environ: Mapping[str, str] = os.environ
    ) -> Credential:
        """That kind of credential and no other.

        `account` is a session's, and matters for `codex` only. `environ` is the caller's, for an API key.
        """
        auth = await _settled_auth()
        entry = member(auth, provider_of(login))
        stored = _from_entry(login, entry) if login != "api_key" and login in _logins(auth, environ) else None
        if login == "codex" and not (stored and account in (None, stored.account)):
            return self._from_traffic(account, logged_in=stored is not None)
        if login not in _logins(auth, environ):
            raise login_missing(login)
        if stored is None:
            key = await self.provider_key("openai", "OPENAI_API_KEY", environ=environ)
            return Credential("api_key", key.secret)
        return stored if stored.fresh else await self._refreshed(stored, login)

    async def renewed(self, refused: Credential) -> Credential | None:
        """After a 401: the same login's token, if pi has replaced it since."""
        if refused.login is None:
            return None
        current = await self.get(refused.login, refused.account)
        return current if current.secret != refused.secret else None

    async def provider_key(
        self, provider: str, variable: str, *, environ: Mapping[str, str] = os.environ
    ) -> Credential:
        """The key that pi has for any provider, or else the one in that environment variable."""
        entry = member(await _settled_auth(), provider)
        key = text(entry.get("key")) if entry else environ.get(variable, "").strip()
        if entry and (not key or key.startswith("!") or "$" in key):
            # A login, a command or a variable reference, which only pi can resolve.
            key = await _ask_pi(provider)
            if not key:
                raise LoginError(f"pi cannot resolve its key for {provider}: run `/login {provider}` in pi.")
        if not key:
            raise LoginMissing(
                f"There is no key for {provider}: run `/login {provider}` in pi, or set {variable}."
            )
        return Credential(None, key)

    def _from_traffic(self, account: str | None, logged_in: bool) -> Credential:
        seen = self._in_traffic.get(account or next(iter(self.accounts()), ""))
        # A token that came from auth.json is not used after a logout.
        if not logged_in and not (seen and seen.unlisted):
            raise login_missing("codex")
        if not seen or seen.credential.expired:
            raise LoginExpired(
                "pitap has no current token for the Codex account of this session, and will not use "
                f"another account. Send a message in that pi, or {HOW_TO_LOG_IN['codex']}."
            )
        return seen.credential

    async def _refreshed(self, stale: Credential, login: Login) -> Credential:
        provider = provider_of(login)
        async with self._asking_pi:
            # Another call may have had it refreshed while this one waited.
            current = _from_entry(login, member(await _settled_auth(), provider))
            if not current.fresh:
                await _ask_pi(provider)
                current = _from_entry(login, member(await _settled_auth(), provider))
        if current.expired or current.account != stale.account:
            raise LoginExpired(
                f"The {LOGIN_NAMES[login]} has expired and pi could not refresh it. "
                f"Check the network, or {HOW_TO_LOG_IN[login]}."
            )
        return current


def _auth_file() -> Path:
    return pi_agent_dir() / "auth.json"


def _read_auth() -> dict[str, Any] | None:
    """None when the file is not a whole JSON object."""
    try:
        auth = json.loads(_auth_file().read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return {}
    except OSError as error:
        raise LoginError(f"Cannot read pi's logins in {_auth_file()}: {error.strerror}.") from None
    except ValueError:
        return None
    return auth if isinstance(auth, dict) else None


async def _settled_auth() -> dict[str, Any]:
    # pi rewrites the file in place, so a reader can catch it empty or half written.
    for pause in (0, 0.01, 0.05, 0.2, 0.5):
        await asyncio.sleep(pause)
        if (auth := _read_auth()) is not None:
            return auth
    raise LoginError(f"{_auth_file()} is not valid JSON. Repair it, or remove it and run `/login` in pi.")


def _logins(auth: dict[str, Any], environ: Mapping[str, str]) -> set[Login]:
    openai = member(auth, "openai")
    present: dict[Login, object] = {
        "codex": member(auth, "openai-codex").get("type") == "oauth",
        "chatgpt": openai.get("type") == "oauth",
        # As in pi, whatever is stored hides the variable.
        "api_key": openai.get("type") == "api_key" if openai else environ.get("OPENAI_API_KEY", "").strip(),
    }
    return {login for login, there in present.items() if there}


def _from_entry(login: Login, entry: dict[str, Any]) -> Credential:
    secret = text(entry.get("access")) or ""
    account_id = None
    if login == "codex":
        account_id = text(member(_claims(secret), "https://api.openai.com/auth").get("chatgpt_account_id"))
    if not secret or (login == "codex" and not account_id):
        raise LoginMissing(f"What pi has stored is not a {LOGIN_NAMES[login]}: {HOW_TO_LOG_IN[login]}.")
    return Credential(login, secret, account_id, (number(entry.get("expires")) or 0) / 1000)


def _claims(token: str) -> dict[str, Any]:
    try:
        return parse_object(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except IndexError, ValueError:
        return {}


async def _ask_pi(provider: str) -> str | None:
    """Have pi resolve a credential, refreshing it if need be."""
    # This outlives a cancelled caller: stopping pi between the refresh and its write would lose the login.
    return await asyncio.to_thread(_run_auth_check, provider)


def _run_auth_check(provider: str) -> str | None:
    command, environ = find_pi()
    # Node reads a company's root from another variable than pitap does.
    if roots := environ.get("SSL_CERT_FILE"):
        environ.setdefault("NODE_EXTRA_CA_CERTS", str(Path(roots).absolute()))
    arguments = ["auth", "check", "--provider", provider, "--json", "--credentials"]
    try:
        result = subprocess.run(
            [*command, *arguments],
            env={**environ, "PI_CODING_AGENT_DIR": str(pi_agent_dir())},
            # Away from any project, whose settings pi would read, and from the terminal's Ctrl-C.
            cwd=pi_agent_dir(),
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PI_TIMEOUT,
        )
    except OSError, subprocess.TimeoutExpired:
        raise LoginError(f"pi did not answer. Try `pi auth check --provider {provider}`.") from None
    return text(parse_object(result.stdout).get("credentials")) if result.returncode == 0 else None
