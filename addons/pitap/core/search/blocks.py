"""Splits search output into blocks. No text is dropped for being unfamiliar, and time is linear."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from pitap.core.citations import REFERENCE
from pitap.core.loose import text
from pitap.core.search import lookups
from pitap.core.text import plain

Kind = Literal["source", "image", "page", "weather", "finance", "sports", "time", "empty", "error", "unknown"]


class Block(TypedDict):
    kind: Kind
    ref: str | None
    title: str
    url: str
    meta: dict[str, str]
    text: str
    details: NotRequired[dict[str, Any]]
    hint: NotRequired[str]


LOOKUP_KINDS: dict[str, Kind] = {
    "forecast": "weather",
    "finance": "finance",
    "sports": "sports",
    "time": "time",
}
_FAILURES = ("Found no tool response", "Error parsing function call", "Internal Error", "ClientResponseError")
_EMPTY = "Empty search results"
_SEPARATOR = "-" * 80
_MARKER = re.compile(r"\ue200cite\ue202(turn\d+([a-z]+)\d+)\ue201 ?(?:\[wordlim: \d+\] ?)?")
# The start of a line that has a source marker, or follows a long run of hyphens.
_CANDIDATE = re.compile(rf"\n(?:(?=\ue200cite\ue202{REFERENCE}\ue201)|(?<=-{{40}}\n))")
_META = re.compile(
    r"(Published|Crawled|Content type|Redirected to URL|Total lines|Source): "
    r"(\w+\(\{.*?\}\)|.*?)(?:; |;?$)",
    re.MULTILINE,
)
_PAGE_LINE = re.compile(r"L\d+:")
_GLUED_LINE = re.compile(r"([\ue201】]) ?(?=L\d+: )")
_LINK = re.compile(r"\ue200cite\ue202(\d+†[^\ue200\ue201]*)\ue201")
_OTHER_MARKER = re.compile(r"\ue200\w*\ue202([^\ue200\ue201]*)\ue201")
_OVER_ENCODED = re.compile(r"%(?:25){2,}(?=[0-9A-Fa-f]{2})")
_LONGEST_DUMP = 400


def parse(output: str, results: Sequence[Mapping[str, Any]] = ()) -> list[Block]:
    """`results` fills in what a block's own header lacks, and adds sources that have no block."""
    blocks = [_block(piece) for piece in _pieces(plain(output)) if piece.strip()]
    by_reference = {block["ref"]: block for block in blocks}
    for result in results:
        ref, title, url, snippet = (
            plain(text(result.get(key)) or "") for key in ("ref_id", "title", "url", "snippet")
        )
        if not re.fullmatch(REFERENCE, ref):
            continue
        if ref not in by_reference:
            kind: Kind = "error" if title == "Internal Error" and not url else "source"
            by_reference[ref] = _bare(kind, ref, _readable(snippet))
            blocks.append(by_reference[ref])
        block = by_reference[ref]
        block["title"] = block["title"] or _readable(title)
        block["url"] = block["url"] or _OVER_ENCODED.sub("%", url)
    return blocks


def _pieces(output: str) -> Iterator[str]:
    start = 0
    # Whether the current block holds prose from the web, in which a run of hyphens means nothing.
    in_prose = False
    for candidate in _CANDIDATE.finditer(output):
        at = candidate.end()
        line_start = output.rfind("\n", 0, at - 1) + 1
        before = output[line_start : at - 1]
        marker = _MARKER.match(output, at)
        if marker and marker[2] not in LOOKUP_KINDS and _heading(before) and not _MARKER.match(before):
            cut, in_prose = line_start, marker[2] != "view"
        elif (
            (marker[2] in LOOKUP_KINDS or before.endswith("---"))
            if marker
            else output.startswith((*_FAILURES, _EMPTY), at)
            or (before.endswith(_SEPARATOR) and not in_prose and not _PAGE_LINE.match(output, at))
        ):
            cut, in_prose = at, False
        else:
            continue
        if cut > start:
            yield _without_separator(output[start:cut])
            start = cut
    yield output[start:].rstrip().removesuffix(_SEPARATOR)


def _without_separator(piece: str) -> str:
    piece = piece.rstrip()
    bare = piece.rstrip("-")
    run = len(piece) - len(bare)
    return piece[: -min(run, len(_SEPARATOR))] if run >= 40 or (run >= 3 and bare.endswith("\n")) else piece


def _heading(line: str) -> tuple[str, str] | None:
    """The parts of `Title (URL)`. Either may be empty, and both may hold brackets."""
    if not line.endswith(")"):
        return None
    title, opening, url = f" {line[:-1]}".rpartition(" (")
    is_address = not url or re.match(r"[a-z]+://", url)
    return (title.strip(), _OVER_ENCODED.sub("%", url)) if opening and is_address else None


def _bare(kind: Kind, ref: str | None, body: str) -> Block:
    return {"kind": kind, "ref": ref, "title": "", "url": "", "meta": {}, "text": body}


def _block(piece: str) -> Block:
    piece = piece.strip("\n")
    first, _, rest = piece.partition("\n")
    heading = None if _MARKER.match(first) else _heading(first)
    marker = _MARKER.match(rest if heading else piece)
    if not marker:
        return _unmarked(_readable(piece.strip()), None)
    ref, family, position = marker[1], marker[2], marker.end()
    meta: dict[str, str] = {}
    while (pair := _META.match(marker.string, position)) and pair[1] not in meta:
        meta[pair[1]], position = pair[2], pair.end()
    body = marker.string[position:].strip()
    body = _readable(_GLUED_LINE.sub("\\1\n", body) if family == "view" else body)
    if not heading:
        block = _unmarked(body, ref)
        if block["kind"] == "unknown" and family in LOOKUP_KINDS:
            block["kind"] = LOOKUP_KINDS[family]
            block["text"], block["details"] = lookups.READERS[family](body)
        return {**block, "meta": meta}
    kind: Kind = "page" if family == "view" else "image" if family == "image" else "source"
    if heading == ("Internal Error", ""):
        kind = "error"
    return {
        "kind": kind,
        "ref": ref,
        "title": _readable(heading[0]),
        "url": heading[1],
        "meta": meta,
        "text": body,
    }


def _unmarked(body: str, ref: str | None) -> Block:
    if not body.startswith(_FAILURES):
        return _bare("empty" if body.startswith(_EMPTY) else "unknown", ref, body)
    if body.startswith("Error parsing function call") and len(body) > _LONGEST_DUMP:
        # What follows the cause is the service's whole schema.
        body = body[:_LONGEST_DUMP] + "…"
    return _bare("error", ref, body)


def _readable(body: str) -> str:
    """Links in their one printable spelling, and other markers as their arguments in brackets."""
    if "\ue200" not in body:
        return body
    return _OTHER_MARKER.sub(r"[\1]", _LINK.sub(r"【\1】", body)).replace("\ue202", ", ")
