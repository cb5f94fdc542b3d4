"""Makes a session's name or prompt fit to show in a list."""

from pitap.util.text import one_line
from pitap.wire import redact

_TITLE_CHARACTERS = 120
# Enough to hold the whole of a secret that begins in the part that is kept.
_MASKED_CHARACTERS = 4000


def title_of(text: str | None) -> str | None:
    """The start of a text on one line, with secrets masked. None if nothing is left."""
    masked = redact.text((text or "").lstrip()[:_MASKED_CHARACTERS])
    return one_line(masked)[:_TITLE_CHARACTERS] or None
