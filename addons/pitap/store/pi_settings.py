"""Reads pi's own settings."""

from pathlib import Path
from typing import Any

from pitap.store.paths import pi_agent_dir
from pitap.util.fields import parse_object


def path(profile: Path | None = None) -> Path:
    """The settings file of a pi profile, or of the one that this process's variables name."""
    return (profile or pi_agent_dir()) / "settings.json"


def read(profile: Path | None = None) -> dict[str, Any]:
    """The settings. Empty if the file is missing or broken, which pi reports itself."""
    try:
        return parse_object(path(profile).read_bytes())
    except OSError, ValueError:
        return {}
