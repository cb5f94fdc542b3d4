"""The `codex_ask` tool, which asks a model one standalone question."""
