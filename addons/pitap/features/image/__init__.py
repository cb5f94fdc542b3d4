"""The `openai_image` tool, which generates and edits pictures."""
