"""Reads the text that the search endpoint returns, and shortens it for a model."""
