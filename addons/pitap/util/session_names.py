"""How a session is named for people, and found from what they type."""

import re
from collections.abc import Callable, Iterable, Mapping

from pitap.util.errors import UsageError
from pitap.util.text import one_line

# The start of the UUID that pi or Codex CLI makes is the session's millisecond.
_UUID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4})(-[0-9a-f]{4}){2}-[0-9a-f]{12}")
_MOST_SUGGESTED = 5


class NoSuchSession(UsageError):
    """No session has this name or part of an id."""


def short_id(session_id: str) -> str:
    """The start of an id, which `pi --session` accepts. An id that someone chose stays whole."""
    uuid = _UUID.fullmatch(session_id)
    if uuid:
        return uuid[1]
    return one_line(session_id)


def short_ids(session_ids: Iterable[str]) -> dict[str, str]:
    """The short form of each id. Sessions that began in the same millisecond keep their whole ids."""
    by_short: dict[str, set[str]] = {}
    for session_id in session_ids:
        by_short.setdefault(short_id(session_id), set()).add(session_id)
    shortened = {}
    for short, sharing in by_short.items():
        for session_id in sharing:
            shortened[session_id] = short if len(sharing) == 1 else one_line(session_id)
    return shortened


def pick(wanted: str, names: Mapping[str, str | None], listed_by: str = "pitap sessions") -> str:
    """The id of the one session that `wanted` means. `names` has each session's id and its name.

    A whole id beats a whole name, which beats the start or end of an id, which beats a part of a name.
    """
    if wanted in names:
        return wanted
    words = wanted.strip().casefold()
    tests: list[Callable[[str, str], bool]] = [
        lambda _, name: name == words,
        lambda session_id, _: session_id.startswith(words) or session_id.endswith(words),
        lambda _, name: words in name,
    ]
    for test in tests if words else ():
        found = [each for each, name in names.items() if test(each.casefold(), (name or "").casefold())]
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"More than one session matches {wanted[:60]!r}: {_suggest(found, names)}.")
    raise NoSuchSession(f"No session matches {wanted[:60]!r}. `{listed_by}` lists them.")


def _suggest(found: list[str], names: Mapping[str, str | None]) -> str:
    shortened = short_ids(found)
    choices = [f"{shortened[each]} {one_line(names[each] or '')[:40]}".strip() for each in found]
    if len(choices) > _MOST_SUGGESTED:
        choices[_MOST_SUGGESTED:] = [f"and {len(choices) - _MOST_SUGGESTED:,} more"]
    return ", ".join(choices)
