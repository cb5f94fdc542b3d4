"""A Codex pet in pi's footer: what it does (`behaviour`), how it looks (`sprites`) and where (`layout`)."""
