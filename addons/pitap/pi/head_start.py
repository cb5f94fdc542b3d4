"""What lets pi open before its daemon has started: the commands, tools and skills that it was given last.

They are good for as long as the settings and pitap stay the same. See bridge/head_start.ts.
"""

import json
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import pitap
from pitap.store.paths import Paths, settings_files
from pitap.util.files import write_atomically

# Holds the `fingerprint` of a launch that has just started a daemon.
VARIABLE = "PITAP_HEAD_START"
_KEPT_MODELS = 8
_writing = threading.Lock()


class Offer(TypedDict):
    """What a session on one model was given."""

    provider: str | None
    model: str | None
    oauth: bool
    commands: dict[str, str]
    tools: list[dict[str, Any]]
    skills: list[str]


def fingerprint(paths: Paths, folder: Path) -> str:
    """Changes with pitap's version and place, and with the settings for this folder."""
    parts = [pitap.__version__, __file__]
    for file in settings_files(paths, folder):
        with suppress(OSError):
            found = file.stat()
            parts.append(f"{found.st_ino} {found.st_ctime_ns}")
    return f"{zlib.crc32(ascii(parts).encode()):08x}"


def remember(paths: Paths, folder: Path, offer: Offer) -> None:
    """Keep an offer for the next start. Without it that start is slower, and no more."""
    file = paths.state / "head-start.json"
    now = fingerprint(paths, folder)
    with _writing, suppress(OSError):
        stored = _stored_offers(file, now)
        others = [older for older in stored if _model_of(older) != _model_of(offer)]
        kept = [offer, *others][:_KEPT_MODELS]
        write_atomically(file, json.dumps({"fingerprint": now, "offers": kept}).encode())


def _stored_offers(file: Path, wanted_fingerprint: str) -> list[Offer]:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        stored = json.loads(file.read_bytes())
        if stored["fingerprint"] == wanted_fingerprint:
            return list(stored["offers"])
    return []


def _model_of(offer: Offer) -> tuple[object, ...]:
    return offer["provider"], offer["model"], offer["oauth"]
