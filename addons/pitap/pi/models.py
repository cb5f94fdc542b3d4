"""The Codex models to add where pi lacks them. Each takes its prices from a model that pi does have."""

from typing import Any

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
_MODELS = ("gpt-6.1-sol", "gpt-6-astra", "gpt-daybreak-blue-latest", "gpt-daybreak-red-latest")

FALLBACKS: list[dict[str, Any]] = [
    {"provider": "openai-codex", "like": ["openai", model], "model": {"id": model, **_CODEX}}
    for model in _MODELS
]
