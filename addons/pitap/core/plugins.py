"""Finds the modules of a package, so that a command, job, route or table is added by adding a file."""

import importlib
import pkgutil
from types import ModuleType


def names(package: str) -> list[str]:
    path = importlib.import_module(package).__path__
    return sorted(module.name for module in pkgutil.iter_modules(path) if not module.name.startswith("_"))


def modules(package: str) -> list[ModuleType]:
    return [importlib.import_module(f"{package}.{name}") for name in names(package)]
