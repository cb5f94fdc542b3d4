"""Keeps turns from going round pitap, and reports those that do."""
