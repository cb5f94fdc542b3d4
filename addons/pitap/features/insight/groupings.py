"""The ways to group turns in a report. It is apart from the reports, so that `--help` need not load them."""

from typing import Literal, get_args

Grouping = Literal["day", "week", "month", "session", "project", "model", "tier", "client", "login"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
BY_TIME = ("day", "week", "month")
