"""The `openai_decide` tool, which puts typed questions to a classifier."""
