"""The Codex models to add where pi lacks them. Each takes its name and prices from its `openai` namesake."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitap.store import pi_settings
from pitap.store.paths import Paths

if TYPE_CHECKING:
    from pitap.app.session import Session

_CODEX = {
    "api": "openai-codex-responses",
    "baseUrl": "https://chatgpt.com/backend-api",
    # The Codex backend's default window is smaller than the API's.
    "contextWindow": 272_000,
    "maxTokens": 128_000,
    # These models take neither `none` nor `minimal` as an effort.
    "thinkingLevelMap": {"off": None, "minimal": "low", "xhigh": "xhigh", "max": "max"},
    # The API's extras, such as explicit cache modes, are not the Codex backend's.
    "compat": {"supportsOpenAIGrammarTools": True},
}
_DAYBREAK = "gpt-daybreak"
_MODELS = ("gpt-6.1-sol", "gpt-6-astra", f"{_DAYBREAK}-blue-latest", f"{_DAYBREAK}-red-latest")


def fallbacks(paths: Paths, arguments: list[str]) -> dict[str, Any]:
    """The models, and when the bridge is to add them."""
    models = [{"id": model, **_CODEX} for model in _MODELS]
    early = are_needed_early(paths, arguments)
    return {"provider": "openai-codex", "like": "openai", "models": models, "early": early}


def are_needed_early(paths: Paths, arguments: Sequence[str]) -> bool:
    """Whether to add them before pi picks its first model.

    That discards what other extensions register for the provider, so it is only for a pi that may start
    on one of them. Otherwise they are added as the session starts, on top of those registrations.
    """
    named = " ".join(arguments)
    with suppress(OSError):
        named += pi_settings.path().read_text("utf-8", "replace")
    return _DAYBREAK in named or "--list-models" in arguments or _marker(paths).exists()


def note_use(paths: Paths, session: Session) -> None:
    """From now on, a resumed session may need one of them."""
    if session.login == "codex" and (session.model or "").startswith(_DAYBREAK):
        _marker(paths).touch()


def _marker(paths: Paths) -> Path:
    return paths.state / "fallback-models-used"
