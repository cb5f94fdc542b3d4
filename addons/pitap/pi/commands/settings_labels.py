"""How `/openai-settings` groups and names the settings."""

# What most people change, in the order shown.
EVERYDAY = {
    "tier": "Service tier",
    "verbosity": "Answer detail",
    "limit.on_reached": "At the quota limit",
    "resets.auto_redeem": "Redeem expiring resets",
    "budget.dollars.stop": "API dollars a day, at most",
    "footer.mode": "Footer",
    "search.mode": "Web search",
    "pets.enabled": "Show a pet",
}
# Each group with its tables of the settings file.
GROUPS = {
    "Quota and resets": ("usage", "resets", "limit"),
    "Budget": ("budget",),
    "Warnings": ("alerts",),
    "Footer and keys": ("footer", "pi"),
    "Tools": ("tools", "image", "search", "ask", "decide"),
    "Voice": ("voice",),
    "Pets": ("pets",),
    "Connection": ("native", "proxy"),
    "History": ("history",),
}
# Parts of a key that say little to someone who has not read the file. An empty word is left out.
_WORDS = {
    "footer.tps": "speed",
    "pi": "",
    "native": "",
    "tools": "",
    "usage": "quota",
    "budget": "",
    "enabled": "on or off",
    "ms": "(ms)",
    "dir": "folder",
    "slug": "name",
    "ttft": "first wait",
    "persist_tier": "/fast changes the default",
    "models": "tiers and prices by model",
    "pets": "pet",
    "alerts": "alert",
    "alerts.warnings": "warn before a loss",
    "alerts.notify": "where notifications go",
    "limit.longest_wait_hours": "hours to wait for a reset, at most",
    "proxy.edit_clients": "clients whose requests are edited",
    "proxy.pass_through": "hosts left untouched",
    "proxy.warm": "keep a connection ready",
    "history.keep_days": "days of history to keep",
    "history.payloads": "turns kept in memory",
    "history.payload_megabytes": "megabytes kept in memory",
    "history.ask_miss_cause": "ask OpenAI why the cache missed",
    "history.record": "record sessions on disk",
    "history.record_days": "days to keep recordings",
    "history.record_megabytes": "megabytes of recordings",
    "native.enabled": "Codex CLI's features on or off",
    "native.websocket": "send only what is new",
    "native.prewarm": "connect while you type",
    "native.preload": "send history while you type",
    "native.compaction": "OpenAI's own compaction",
    "native.lite": "Responses Lite",
    "voice.voice": "speaking voice",
    "budget.quota.warn": "warn at % of quota left",
    "budget.quota.standard": "leave Fast at % of quota left",
    "budget.quota.stop": "stop at % of quota left",
    "budget.dollars.warn": "warn at dollars a day",
    "budget.dollars.standard": "leave Fast at dollars a day",
}


def label(name: str) -> str:
    """A setting's name in plain words, such as "Image save folder" for `image.save_dir`."""
    if name in EVERYDAY:
        return EVERYDAY[name]
    words = " ".join(filter(None, _plain_parts(name)))
    return words[:1].upper() + words[1:]


def _plain_parts(name: str) -> list[str]:
    if name in _WORDS:
        return [_WORDS[name]]
    for separator in "._":
        head, found, tail = name.rpartition(separator)
        if found:
            return [*_plain_parts(head), *_plain_parts(tail)]
    return [name]
