"""Keeps whole sessions, and shows what fills a context and what changed between two requests."""
