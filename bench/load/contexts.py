"""Request bodies shaped like a coding session, with Python's own library as the files that were read."""

import functools
import random
import sysconfig
from pathlib import Path

from tests.support.client import MODEL, encode

# The most that one read of a file returns.
PIECE = 12_000


@functools.cache
def _pieces():
    library = Path(sysconfig.get_path("stdlib"))
    packages = (
        "",
        "asyncio",
        "email",
        "http",
        "importlib",
        "logging",
        "multiprocessing",
        "unittest",
        "xml/dom",
    )
    sources = [path.read_text("utf-8") for name in packages for path in sorted((library / name).glob("*.py"))]
    return [text[start : start + PIECE] for text in sources for start in range(0, len(text), PIECE)]


def source_text(start, size):
    """`size` characters of source code, from character `start` of the library."""
    return _library()[start : start + size]


@functools.cache
def _library():
    return "".join(_pieces())


def coding_context(size, seed=0):
    """Input items of about `size` bytes as JSON. No passage repeats below about 6 MB."""
    chance = random.Random(seed)
    items = [{"role": "user", "content": [{"type": "input_text", "text": "Review this — 日本語も 🎉"}]}]
    room, unread = size - 400, []
    while room > 300:
        unread = unread or chance.sample(_pieces(), len(_pieces()))
        call = f"call_{chance.randbytes(12).hex()}"
        read = [
            {"type": "function_call", "call_id": call, "name": "read", "arguments": '{"path":"module.py"}'},
            {"type": "function_call_output", "call_id": call, "output": unread.pop()[: room - 300]},
        ]
        items += read
        room -= len(encode(read))
    return items


def request_body(items):
    return {
        "model": MODEL,
        "store": False,
        "stream": True,
        "input": items,
        "text": {"verbosity": "low"},
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": "bench",
        "reasoning": {"effort": "medium", "summary": "auto"},
    }
