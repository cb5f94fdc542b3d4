"""The `openai_websearch` tool."""
