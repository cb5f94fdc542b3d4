"""Removes whole terminal escape sequences, where `text.plain` would leave their visible remains."""

import re

_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c]*(?:[\x07\x9c]|\x1b\\)?"
    r"|\x1b[ -/]*[0-~]"
)


def without_escapes(text: str) -> str:
    return _SEQUENCE.sub("", text)
