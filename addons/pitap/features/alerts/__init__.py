"""Warns before a loss, and reaches the user outside pi."""
