"""Follows `pi update` and `pi remove`, when pitap runs from a clone that pi manages."""
