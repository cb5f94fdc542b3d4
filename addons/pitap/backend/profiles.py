"""The logins in a pi profile's files.

pitap only reads them: a refresh token works once, so only pi may use it. Making a `Profile` and
asking pi both block, and so belong in a thread.
"""

import json
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pitap.backend.errors import LoginError
from pitap.backend.tokens import claims_of
from pitap.store.caller import KEY_VARIABLES, referenced_variables
from pitap.store.programs import find_pi
from pitap.util.fields import member, parse_object, text
from pitap.util.text import one_line
from pitap.wire.hosts import API_HOST, LOGIN_NAMES, Login, is_openai_host, provider_of
from pitap.wire.identity import Identity
from pitap.wire.routes import Route

_PI_TIMEOUT_SECONDS = 45
# pi rewrites auth.json in place, so a reader can catch it empty or half written.
_REREAD_PAUSES = (0, 0.01, 0.05, 0.2, 0.5)
# pi allows both in models.json. Strings are matched too, so that what is inside them stays.
_COMMENT = re.compile(rb'("(?:\\.|[^"\\])*")|//[^\n]*')
_TRAILING_COMMA = re.compile(rb'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


class Profile:
    """One caller's view of a pi profile, as its files were when this was made."""

    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self.folder = identity.profile
        self.settings = _read_leniently(self.folder / "settings.json")
        self.route = Route.of(identity.environ, text(self.settings.get("httpProxy")))
        self._auth = _read_auth(self.folder / "auth.json")
        self._configured = member(_read_leniently(self.folder / "models.json"), "providers")

    def logins(self) -> set[Login]:
        """The kinds of login that the profile has, expired or not."""
        return {login for login in LOGIN_NAMES if self.providers(login)}

    def providers(self, login: Login) -> list[str]:
        """The providers that have this kind of login."""
        names = dict.fromkeys(["openai", *self._auth, *self._configured])
        return [provider for provider in names if self._login_of(provider) == login]

    def provider_for(self, login: Login) -> str | None:
        """The provider that a call uses.

        That is the one that the user named, else the session's, else pi's default, the usual or the only one.
        """
        providers = self.providers(login)
        if self.identity.provider:
            return self.identity.provider if self.identity.provider in providers else None
        in_session = self.identity.pi and self.identity.pi.provider_for(login)
        if in_session:
            return in_session
        for preferred in (text(self.settings.get("defaultProvider")), provider_of(login)):
            if preferred in providers:
                return preferred
        if len(providers) > 1:
            raise LoginError(
                f"pi has more than one {LOGIN_NAMES[login]} ({one_line(', '.join(providers))}), and pitap "
                "will not guess which to use. Make one of them pi's default, with `/model`."
            )
        return next(iter(providers), None)

    def entry(self, provider: str) -> dict[str, Any]:
        """What auth.json holds for a provider."""
        return member(self._auth, provider)

    def account_of(self, provider: str) -> str | None:
        """The key of the Codex account that is stored for a provider."""
        return claims_of(text(self.entry(provider).get("access")) or "").account

    def accounts(self) -> dict[str, str]:
        """The provider of each stored Codex account."""
        found = {self.account_of(provider): provider for provider in self.providers("codex")}
        return {account: provider for account, provider in found.items() if account}

    def is_redirected(self, provider: str) -> bool:
        """Whether models.json sends this provider to a gateway, whose key OpenAI must not get."""
        host = self._configured_host(provider)
        return host is not None and not is_openai_host(host)

    def key_of(self, provider: str, variable: str) -> str | None:
        """A provider's API key, sought where pi seeks it: in auth.json, in models.json, in a variable."""
        entry = self.entry(provider)
        configured = self._configured_key(provider)
        if not entry and not configured:
            return self.identity.environ.get(variable, "").strip() or None
        key = text(entry.get("key")) if entry else configured
        if key and not key.startswith("!") and "$" not in key:
            return key
        # A login, a command or a reference to a variable, which only pi can resolve.
        key = self.ask_pi(provider)
        if not key:
            raise LoginError(f"pi cannot resolve its key for {provider}: run `/login {provider}` in pi.")
        return key

    def ask_pi(self, provider: str) -> str | None:
        """Start pi to resolve a provider's credential, which refreshes it if need be."""
        command, own_environ = find_pi()
        try:
            result = subprocess.run(
                [*command, "auth", "check", "--provider", provider, "--json", "--credentials"],
                env=self._environment_for_pi(own_environ),
                # Away from any project, whose settings pi would read, and from the terminal's Ctrl-C.
                cwd=self.folder,
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PI_TIMEOUT_SECONDS,
            )
        except OSError, subprocess.TimeoutExpired:
            raise LoginError(f"pi did not answer. Try `pi auth check --provider {provider}`.") from None
        if result.returncode != 0:
            return None
        return text(parse_object(result.stdout).get("credentials"))

    def _environment_for_pi(self, own: dict[str, str]) -> dict[str, str]:
        environ = self.route.over(own)
        # A key must come from the caller's shell, never from the one that started the daemon.
        for name in (*KEY_VARIABLES, *referenced_variables(self.folder)):
            environ.pop(name, None)
            if name in self.identity.environ:
                environ[name] = self.identity.environ[name]
        # Node reads a company's root from another variable than pitap does.
        if roots := environ.get("SSL_CERT_FILE"):
            environ.setdefault("NODE_EXTRA_CA_CERTS", str(Path(roots).absolute()))
        environ["PI_CODING_AGENT_DIR"] = str(self.folder)
        return environ

    def _login_of(self, provider: str) -> Login | None:
        entry = self.entry(provider)
        if entry.get("type") == "oauth":
            if provider == "openai":
                return "chatgpt"
            is_codex = provider.startswith("openai-codex") or (
                "accountId" in entry and self.account_of(provider)
            )
            return "codex" if is_codex else None
        if provider != "openai" and self._configured_host(provider) != API_HOST:
            return None
        if self.is_redirected(provider):
            return None
        if entry or self._configured_key(provider):
            return "api_key"
        if provider == "openai" and self.identity.environ.get("OPENAI_API_KEY", "").strip():
            return "api_key"
        return None

    def _configured_key(self, provider: str) -> str | None:
        return text(member(self._configured, provider).get("apiKey"))

    def _configured_host(self, provider: str) -> str | None:
        url = text(member(self._configured, provider).get("baseUrl"))
        if not url:
            return None
        with suppress(ValueError):
            return urlsplit(url).hostname or ""
        return ""


def _read_auth(path: Path) -> dict[str, Any]:
    for pause in _REREAD_PAUSES:
        time.sleep(pause)
        try:
            auth = json.loads(path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            return {}
        except OSError as error:
            raise LoginError(f"Cannot read pi's logins in {path}: {error.strerror}.") from None
        except ValueError:
            continue
        if isinstance(auth, dict):
            return auth
    raise LoginError(f"{path} is not valid JSON. Repair it, or remove it and run `/login` in pi.")


def _read_leniently(path: Path) -> dict[str, Any]:
    """A JSON object, or nothing: pi reports a broken file itself."""
    with suppress(OSError, ValueError, RecursionError):
        document = json.loads(_TRAILING_COMMA.sub(rb"\1", _COMMENT.sub(rb"\1", path.read_bytes())))
        if isinstance(document, dict):
            return document
    return {}
