"""Prices that depend on the day on which a test runs."""

from datetime import UTC, datetime


def ultrafast_multiple():
    """What Ultrafast costs on the default model today."""
    if datetime.now(UTC) < datetime(2027, 3, 1, tzinfo=UTC):
        return 3
    return 6
