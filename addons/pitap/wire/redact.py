"""Keeps credentials out of everything that pitap shows."""

import functools
import json
import re
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import accumulate

from pitap.util.text import plain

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
# The closing quote is optional, for a document that is cut short.
_JSON_STRING = re.compile(r"""("(?:[^"\\]++|\\.)*+"?)""", re.DOTALL)
_SHORTEST_SECRET = 12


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


def text(whole: str, secrets: Sequence[str] = ()) -> str:
    """Mask these secrets, and whatever looks like a credential."""
    return pieces([whole], secrets)[0]


def pieces(parts: Sequence[str], secrets: Sequence[str] = ()) -> list[str]:
    """Mask a text that came in parts. The part in which a secret begins gets the mask."""
    # The daemon loads the detectors only once it has something to mask.
    from pitap.wire import secret_spans

    whole = "".join(parts)
    spans = deque(secret_spans.find(whole, secrets))
    masked = []
    # How much of the whole has been copied or masked.
    done = 0
    for part_end in accumulate(map(len, parts)):
        kept = []
        while spans and spans[0][0] < part_end:
            start, end = spans.popleft()
            kept += [whole[done:start], MASK]
            done = end
        kept.append(whole[done:part_end])
        done = max(done, part_end)
        masked.append("".join(kept))
    return masked


def body(data: bytes, secrets: Sequence[str] = ()) -> bytes:
    """Mask a document. JSON stays JSON, and changes only in its strings. Slow on megabytes: use a thread."""
    document = data.decode(errors="surrogateescape")
    if document.lstrip().startswith(("{", "[")):
        masked = "".join(_masked_token(token, secrets) for token in _JSON_STRING.split(document))
    else:
        masked = text(document, secrets)
    return masked.encode(errors="surrogateescape")


def _masked_token(token: str, secrets: Sequence[str]) -> str:
    """Mask one JSON string, or what lies between two."""
    if len(token) < min([_SHORTEST_SECRET, *map(len, secrets)]):
        return token
    if not token.startswith('"'):
        return text(token, secrets)
    try:
        value = json.loads(token, strict=False)
    except ValueError:
        return text(token, secrets)
    masked = text(value, secrets)
    return token if masked == value else json.dumps(masked)
