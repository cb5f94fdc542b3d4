"""The features, in the order in which they take part in a turn. `pitap.loader` says how one plugs in."""

FEATURES = (
    "quota",
    "resets",
    "budget",
    "limit",
    "context",
    "insight",
    "alerts",
    "native",
    "viewer",
    "patch",
    "ask",
    "decide",
    "image",
    "search",
    "view_image",
    "mcp",
    "voice",
    "pets",
    "migration",
    "guide",
)
