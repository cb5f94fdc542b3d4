"""Keeps credentials out of everything that pitap shows."""

import functools
import re
from collections.abc import Iterable

from pitap.core.text import plain

MASK = "[redacted]"

# Only these headers keep their values: a list of secret ones would miss the next new one.
_HARMLESS = re.compile(
    r"""accept(-encoding|-language)? | cache-control | cf-(mitigated|ray) | connection
    | content-(encoding|length|type) | date | host | keep-alive | openai-(beta|model|processing-ms|version)
    | originator | pragma | retry-after | sec-fetch-mode | sec-websocket-(extensions|version) | server
    | session-id | transfer-encoding | upgrade | user-agent | version | x-(client-)?request-id
    | x-codex-(active-limit|beta-features|plan-type|routing-hint) | x-ratelimit-.* | x-stainless-.*
    | x-.*-(primary|secondary)-(used-percent|window-minutes|reset-at|reset-after-seconds)
    | x-openai-internal-codex-responses-lite""",
    re.VERBOSE | re.IGNORECASE,
)
# API keys, JSON web tokens, refresh tokens and pitap's proxy URL, as an agent may read them from a file.
# Each pattern starts with a literal, which the regex engine finds at the speed of a plain search.
# A token may follow a JSON escape, but not start inside one.
_TOKENS = [
    re.compile(start + rb"(?:(?<![A-Za-z0-9\\]%s)|(?<=\\[nrt\\]%s))" % (start, start) + rest)
    for start, rest in (
        (b"sk-", rb"[\w-]{16,}"),
        (b"eyJ", rb"[\w-]{8,2000}\.eyJ[\w-]+\.[\w-]*"),
        (b"rt", rb"[_.][\w.-]{32,}"),
        (b"pitap", rb"[\w.-]{0,6000}:[\w-]+(?=@127)"),
    )
]


def headers(fields: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, _printable(value) if _is_harmless(name) else MASK) for name, value in fields]


def _printable(value: str) -> str:
    """Bytes that are not UTF-8 arrive as lone surrogates, which no JSON encoder takes."""
    return value if value.isascii() else plain(value)


@functools.lru_cache(512)
def _is_harmless(name: str) -> bool:
    return _HARMLESS.fullmatch(name) is not None


def url(address: str) -> str:
    path, question_mark, _ = address.partition("?")
    return f"{path}?{MASK}" if question_mark else path


def body(data: bytes, secrets: Iterable[str] = ()) -> bytes:
    """Mask these secrets, and whatever looks like a credential. Slow on megabytes: use a thread."""
    for secret in secrets:
        data = data.replace(secret.encode(), MASK.encode())
    for pattern in _TOKENS:
        data = pattern.sub(MASK.encode(), data)
    return data
