"""Helpers that know nothing of OpenAI or pi."""
