"""Which turns a report is about, as a condition in SQL."""

import functools
import math
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from pitap.store.tables.imported import SOURCES
from pitap.util.periods import Period
from pitap.util.repositories import repository_of

FAILED = "outcome IN ('failed', 'cut')"

# A report runs in a short-lived process, and asks about the same few folders for every row.
repository = functools.cache(repository_of)


@dataclass(frozen=True)
class Selection:
    """A period, and filters that a turn has to pass."""

    period: Period = field(default_factory=Period)
    # A whole id.
    session: str | None = None
    # A repository's name, or a path inside it.
    project: str | None = None
    model: str | None = None
    only_failed: bool = False

    @property
    def has_filters(self) -> bool:
        return self != Selection(self.period)

    @property
    def parameters(self) -> dict[str, object]:
        """The values that `filters` and `condition` name."""
        return bounds(self.period) | {"session": self.session, "model": self.model}

    def filters(self, db: sqlite3.Connection) -> str:
        """The condition on a turn, apart from its time."""
        conditions = ["1"]
        if self.session:
            conditions.append("session = :session")
        if self.project:
            test = functools.cache(functools.partial(_is_in_project, self.project))
            db.create_function("is_in_project", 1, test, deterministic=True)
            conditions.append("is_in_project(project)")
        if self.model:
            conditions.append(_model_condition(db, self.model))
        if self.only_failed:
            conditions.append(FAILED)
        return " AND ".join(conditions)

    def condition(self, db: sqlite3.Connection) -> str:
        """The whole condition on a turn."""
        conditions = [self.filters(db)]
        if self.period.since > 0:
            conditions.append("started_at >= :since")
        if self.period.until < math.inf:
            conditions.append("started_at < :until")
        return " AND ".join(conditions)


def bounds(period: Period) -> dict[str, object]:
    return {"since": period.since, "until": period.until}


def _is_in_project(wanted: str, folder: str | None) -> bool:
    if not folder:
        return False
    project = repository(folder)
    path = Path(wanted).expanduser()
    if path.name == wanted != "..":
        return Path(project).name.casefold() == wanted.casefold()
    return project == repository(str(path.resolve()))


def _model_condition(db: sqlite3.Connection, model: str) -> str:
    """The model of that name if there is one, and otherwise all whose names contain it."""
    exact = "model = :model COLLATE NOCASE"
    for source in SOURCES:
        if db.execute(f"SELECT 1 FROM {source} WHERE {exact} LIMIT 1", {"model": model}).fetchone():
            return exact
    return "instr(lower(model), lower(:model))"
