"""Thin commands. They import only click and the standard library until they run."""
