"""Aids that the tests, the demo and the benchmark share."""

from .waiting import eventually, wait_until

__all__ = ["eventually", "wait_until"]
