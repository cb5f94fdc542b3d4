"""Search results as text for a model. When they do not fit, every block still keeps its reference."""

import re
from collections.abc import Sequence

from pitap.features.search.blocks import Block

MAX_LINES = 2000
MAX_BYTES = 50_000
_CUT = "[Output was cut to fit. Open fewer references at a time, or use `find` or `lineno`.]"
_BLOCK_CUT = "\n[cut]"
_LONGEST_TITLE = 200
_LONGEST_URL = 1000
_BLANK_LINES = re.compile(r"\n\s*\n")


def for_model(blocks: Sequence[Block], notes: Sequence[str]) -> str:
    """The notes and the blocks, within MAX_LINES and MAX_BYTES."""
    lead = []
    if notes:
        lead.append("\n".join(notes))
    heads = [_head(block) for block in blocks]
    bodies = [_body(block) for block in blocks]
    whole = _joined(lead, heads, bodies) or "No results."
    if _fits(whole):
        return whole

    lead.append(_CUT)
    no_bodies = [_BLOCK_CUT] * len(blocks)
    if not _fits(_joined(lead, heads, no_bodies)):
        heads = [_reference(block) for block in blocks]
    shortened = _fit_bodies(bodies, frame=_joined(lead, heads, no_bodies))
    return _clip(_joined(lead, heads, shortened), MAX_LINES, MAX_BYTES)


def _fit_bodies(bodies: list[str], frame: str) -> list[str]:
    """The bodies, cut to share the room that the rest of the text leaves."""
    line_shares = _shares([body.count("\n") + 1 for body in bodies], MAX_LINES - frame.count("\n") - 1)
    parts = [_clip(body, lines, MAX_BYTES) for body, lines in zip(bodies, line_shares, strict=True)]
    byte_shares = _shares([len(part.encode()) for part in parts], MAX_BYTES - len(frame.encode()))
    fitted = []
    for body, part, size in zip(bodies, parts, byte_shares, strict=True):
        kept = _clip(part, MAX_LINES, size)
        if kept != body:
            kept = (kept + _BLOCK_CUT).lstrip()
        fitted.append(kept)
    return fitted


def _reference(block: Block) -> str:
    return f"[{block['ref']}]" if block["ref"] else ""


def _head(block: Block) -> str:
    parts = [_reference(block), block["title"][:_LONGEST_TITLE]]
    if block["url"]:
        parts.append(f"({block['url'][:_LONGEST_URL]})")
    meta = "; ".join(f"{key}: {value[:_LONGEST_URL]}" for key, value in block["meta"].items())
    return "\n".join(filter(None, [" ".join(filter(None, parts)), meta]))


def _body(block: Block) -> str:
    return "\n".join(filter(None, [_BLANK_LINES.sub("\n", block["text"]), block.get("hint")]))


def _joined(lead: list[str], heads: list[str], bodies: list[str]) -> str:
    blocks = ["\n".join(filter(None, pair)) for pair in zip(heads, bodies, strict=True)]
    return "\n\n".join([*lead, *filter(None, blocks)])


def _fits(text: str) -> bool:
    return text.count("\n") < MAX_LINES and len(text.encode()) <= MAX_BYTES


def _shares(wanted: list[int], total: int) -> list[int]:
    """Equal shares of the total. What a small block does not need goes to the larger ones."""
    shares = [0] * len(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[index] = max(0, min(wanted[index], total // (len(wanted) - served)))
        total -= shares[index]
    return shares


def _clip(text: str, lines: int, size: int) -> str:
    """The start of the text, in whole lines unless that would waste half of the room."""
    data = "\n".join(text.split("\n", lines)[:lines]).encode()
    if len(data) > size:
        end = data.rfind(b"\n", size // 2, size + 1)
        data = data[: end if end > 0 else size]
    return data.decode(errors="ignore")
