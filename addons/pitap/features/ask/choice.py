"""Which model a question goes to, and on which login."""

from typing import NamedTuple

from pitap.app.tools.context import Context
from pitap.backend.credentials import HOW_TO_LOG_IN
from pitap.backend.errors import LoginMissing
from pitap.backend.profiles import Profile
from pitap.util.errors import UsageError
from pitap.util.fields import name
from pitap.wire.hosts import Login


class Choice(NamedTuple):
    """The model to ask, and the login that pays."""

    login: Login
    # None stands for the default of the Codex catalog.
    model: str | None
    # Set if the model was named with its provider.
    provider: str | None = None


def choose(wanted: str, profile: Profile, context: Context) -> Choice:
    """The login and the model: as named, else the session's, else pi's default, else whatever there is."""
    provider, _, model = wanted.strip().rpartition("/")
    provider = provider.lower()
    named_login = _subscription_of(provider, profile)
    if wanted and (not name(model) or (provider and not named_login)):
        raise UsageError(f"{wanted[:80]!r} is not a model. Write `id`, `openai/id` or `openai-codex/id`.")
    if named_login:
        return Choice(named_login, model, provider)

    session = context.caller.session
    if session and session.login in ("codex", "chatgpt") and (model or session.model):
        return Choice(session.login, model or session.model)

    logins = profile.logins()
    default_login = _subscription_of(str(profile.settings.get("defaultProvider")), profile)
    default_model = model or name(profile.settings.get("defaultModel"))
    if default_login and default_login in logins and default_model:
        return Choice(default_login, default_model)
    if "codex" in logins:
        return Choice("codex", model or None)
    if "chatgpt" not in logins:
        how = f"{HOW_TO_LOG_IN['chatgpt']}, or {HOW_TO_LOG_IN['codex']}"
        raise LoginMissing(f"Asking needs a ChatGPT subscription, and never uses an API key: {how}.")
    if not model:
        raise UsageError("No model is chosen. Name one, set ask.model, or pick an OpenAI default in pi.")
    return Choice("chatgpt", model)


def _subscription_of(provider: str, profile: Profile) -> Login | None:
    if provider == "openai":
        return "chatgpt"
    if provider == "openai-codex" or provider in profile.providers("codex"):
        return "codex"
    return None
