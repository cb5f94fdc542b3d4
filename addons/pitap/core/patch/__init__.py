"""Codex's patch format: `parse` reads a patch, and `edit` applies one section's chunks to a text."""
