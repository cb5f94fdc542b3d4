"""The `apply_patch` tool, which edits files with Codex's patch format."""
