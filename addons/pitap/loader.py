"""Imports one kind of file from every feature that has it, so that a process loads only what it uses.

File       Holds                                             Loaded by
plugin     `register(hub)`, which adds to `hub.hooks`        every hub
jobs       `start(hub)`, which returns at once               the daemon
routes     `ROUTES`, for the control API                     the daemon
commands   `COMMANDS` by name, such as "config import"       the CLI
slash      functions marked `@command` or `@shortcut`        the daemon, when a pi attaches
tool       `TOOL`                                            whoever lists the tools
tables     `MIGRATION_SET`, `MIGRATIONS` and `PRUNE`         the ledger
status     `section(call)`                                   `pitap status`
checks     `local(hub)` or `live(hub)`                       `pitap doctor`
"""

import importlib
import importlib.util
from collections.abc import Iterator
from types import ModuleType
from typing import Literal

from pitap.features import FEATURES

Kind = Literal["plugin", "jobs", "routes", "commands", "slash", "tool", "tables", "status", "checks"]


def names(kind: Kind) -> Iterator[str]:
    """The names of the modules of this kind, in the order of the features."""
    for feature in FEATURES:
        name = f"pitap.features.{feature}.{kind}"
        if importlib.util.find_spec(name):
            yield name


def modules(kind: Kind) -> Iterator[ModuleType]:
    """The modules of this kind. Each is imported only when the iteration reaches it."""
    return map(importlib.import_module, names(kind))
