"""Limits on the shape of a settings file, checked in one pass before it is parsed.

tomllib takes time and memory quadratic in the depth of a key, and a project's file comes from a repository.
"""

import re
from dataclasses import dataclass

MAX_DEPTH = 16
MAX_WORD = 200

# A string's closing quote is optional, so that no text is searched twice.
_TOKEN = re.compile(
    r'''
      """ (?: [^"\\] | \\. | "(?!"") )*+ "{0,5}
    | '{3} (?: [^'] | '(?!'') )*+ '{0,5}
    | " (?: [^"\\\n] | \\. )*+ "?
    | ' [^'\n]*+ '?
    | \# [^\n]*+
    | (?P<word> [\w-]++ )
    | (?P<dot> \. )
    | (?P<opening> [\[{] )
    | (?P<closing> [\]}] )
    | (?P<separator> [=,\n] )
    ''',
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Excess:
    """A limit that a text exceeds, and where."""

    reason: str
    line: int


def find_excess(text: str) -> Excess | None:
    dots = 0
    brackets = 0
    for token in _TOKEN.finditer(text):
        match token.lastgroup:
            case "dot":
                dots += 1
            case "separator":
                dots = 0
            case "opening":
                brackets += 1
            case "closing":
                brackets = max(0, brackets - 1)
            case "word" if len(token[0]) > MAX_WORD:
                return _excess(f"a name or number is longer than {MAX_WORD} characters", token)
        if dots >= MAX_DEPTH or brackets > MAX_DEPTH:
            return _excess(f"a key or value is nested more than {MAX_DEPTH} deep", token)
    return None


def _excess(reason: str, token: re.Match[str]) -> Excess:
    return Excess(reason, token.string.count("\n", 0, token.start()) + 1)
