"""Finds where the credentials are in a text, in time linear in its length."""

import re
from collections.abc import Iterable, Iterator

import redact_secret

type Span = tuple[int, int]

# The library's time is not linear on every text, so it gets windows. They overlap by the longest secret.
_WINDOW = 32_768
_OVERLAP = 8_192
# An image or encrypted reasoning: too long for any of the library's formats.
_BLOB = re.compile(r"(?<![\w+/-])[\w+/-]{1024,}", re.ASCII)
# A tool's arguments are JSON within a string, where a key may follow `\n` or stand between `\"`.
_ESCAPE = re.compile(r'(?<!\\)\\++([nrt"])')
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"'}

# What pitap itself carries, which must be masked whatever the library knows. Each pattern starts with a
# literal, which the regex engine finds at the speed of a plain search.
_OWN_FORMATS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        # An API key. Unlike a name such as `sk-fading-circle`, it has a long part with no hyphen.
        r"sk-(?<![A-Za-z0-9]sk-)(?=[\w-]{0,64}?\w{16})[\w-]+",
        # A JSON web token.
        r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]++\.[\w-]*",
        # A refresh token.
        r"rt(?<![A-Za-z0-9]rt)[_.][\w.-]{32,}",
        # The user and password in pitap's proxy URL.
        r"pitap(?<![\w.-]pitap)[\w.-]*+:[\w-]++(?=@127)",
    )
]


def find(text: str, known: Iterable[str] = ()) -> list[Span]:
    """The ranges that hold a `known` secret or look like a credential, in order and without overlap."""
    # Each step keeps the length, so that positions stay those of `text`.
    readable = _ESCAPE.sub(_unescaped, text.encode(errors="replace").decode())
    spans = [found.span() for pattern in _OWN_FORMATS for found in pattern.finditer(readable)]
    spans += [
        found.span() for secret in filter(None, known) for found in re.finditer(re.escape(secret), text)
    ]
    spans += _common_formats(_BLOB.sub(lambda blob: " " * len(blob[0]), readable))
    # The backslash of an escaped closing quote is no part of the secret.
    return [(start, start + len(text[start:end].rstrip("\\"))) for start, end in _merged(spans)]


def _unescaped(escape: re.Match[str]) -> str:
    return _UNESCAPED[escape[1]].rjust(len(escape[0]))


def _common_formats(text: str) -> Iterator[Span]:
    for offset in range(0, max(1, len(text) - _OVERLAP), _WINDOW - _OVERLAP):
        for finding in redact_secret.scan(text[offset : offset + _WINDOW]):
            yield offset + finding.start, offset + finding.end


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            earlier_start, earlier_end = merged.pop()
            merged.append((earlier_start, max(earlier_end, end)))
        else:
            merged.append((start, end))
    return merged
