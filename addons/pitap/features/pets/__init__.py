"""A Codex pet in pi's footer."""
