"""Splits search output into blocks. No text is dropped for being unfamiliar, and time is linear."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from pitap.features.search import lookups
from pitap.util.citations import REFERENCE
from pitap.util.fields import text
from pitap.util.text import plain

Kind = Literal["source", "image", "page", "weather", "finance", "sports", "time", "empty", "error", "unknown"]


class Block(TypedDict):
    """One source, page, lookup or failure in a search's output."""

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
_HEADED_KINDS: dict[str, Kind] = {"view": "page", "image": "image"}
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
    """Split the output into blocks.

    `results` fills in what a block's own header lacks, and adds sources that have no block.
    """
    blocks = [_block(piece) for piece in _pieces(plain(output)) if piece.strip()]
    by_reference = {block["ref"]: block for block in blocks}
    for result in results:
        ref = _field(result, "ref_id")
        title = _field(result, "title")
        url = _field(result, "url")
        if not re.fullmatch(REFERENCE, ref):
            continue
        if ref not in by_reference:
            kind: Kind = "source"
            if title == "Internal Error" and not url:
                kind = "error"
            by_reference[ref] = _bare(kind, ref, _readable(_field(result, "snippet")))
            blocks.append(by_reference[ref])
        block = by_reference[ref]
        block["title"] = block["title"] or _readable(title)
        block["url"] = block["url"] or _OVER_ENCODED.sub("%", url)
    return blocks


def _field(result: Mapping[str, Any], key: str) -> str:
    return plain(text(result.get(key)) or "")


def _pieces(output: str) -> Iterator[str]:
    """The text of each block."""
    start = 0
    # Whether the current block holds prose from the web, in which a run of hyphens means nothing.
    in_prose = False
    for candidate in _CANDIDATE.finditer(output):
        at = candidate.end()
        line_start = output.rfind("\n", 0, at - 1) + 1
        before = output[line_start : at - 1]
        marker = _MARKER.match(output, at)
        if marker and marker[2] not in LOOKUP_KINDS and _heading(before) and not _MARKER.match(before):
            cut = line_start
            in_prose = marker[2] != "view"
        elif _starts_without_heading(output, at, before, in_prose):
            cut = at
            in_prose = False
        else:
            continue
        if cut > start:
            yield _without_separator(output[start:cut])
            start = cut
    yield output[start:].rstrip().removesuffix(_SEPARATOR)


def _starts_without_heading(output: str, at: int, line_before: str, in_prose: bool) -> bool:
    """Whether a block that has no heading starts at this position."""
    marker = _MARKER.match(output, at)
    if marker:
        return marker[2] in LOOKUP_KINDS or line_before.endswith("---")
    if output.startswith((*_FAILURES, _EMPTY), at):
        return True
    return line_before.endswith(_SEPARATOR) and not in_prose and not _PAGE_LINE.match(output, at)


def _without_separator(piece: str) -> str:
    piece = piece.rstrip()
    bare = piece.rstrip("-")
    run = len(piece) - len(bare)
    is_separator = run >= 40 or (run >= 3 and bare.endswith("\n"))
    if not is_separator:
        return piece
    return piece[: -min(run, len(_SEPARATOR))]


def _heading(line: str) -> tuple[str, str] | None:
    """The parts of `Title (URL)`. Either may be empty, and both may hold brackets."""
    if not line.endswith(")"):
        return None
    title, opening, url = f" {line[:-1]}".rpartition(" (")
    is_address = not url or re.match(r"[a-z]+://", url)
    if not opening or not is_address:
        return None
    return title.strip(), _OVER_ENCODED.sub("%", url)


def _bare(kind: Kind, ref: str | None, body: str) -> Block:
    return {"kind": kind, "ref": ref, "title": "", "url": "", "meta": {}, "text": body}


def _block(piece: str) -> Block:
    piece = piece.strip("\n")
    first, _, rest = piece.partition("\n")
    heading = None if _MARKER.match(first) else _heading(first)
    marker = _MARKER.match(rest if heading else piece)
    if not marker:
        return _unmarked(_readable(piece.strip()), None)
    ref, family = marker.groups()
    meta, body = _split_meta(marker.string, marker.end())
    if family == "view":
        body = _GLUED_LINE.sub("\\1\n", body)
    body = _readable(body)
    if not heading:
        block = _unmarked(body, ref)
        if block["kind"] == "unknown" and family in LOOKUP_KINDS:
            block["kind"] = LOOKUP_KINDS[family]
            block["text"], block["details"] = lookups.READERS[family](body)
        return {**block, "meta": meta}
    kind: Kind = _HEADED_KINDS.get(family, "source")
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


def _split_meta(piece: str, position: int) -> tuple[dict[str, str], str]:
    """The `Name: value` pairs that start at this position, and the text after them."""
    meta: dict[str, str] = {}
    pair = _META.match(piece, position)
    while pair and pair[1] not in meta:
        meta[pair[1]] = pair[2]
        position = pair.end()
        pair = _META.match(piece, position)
    return meta, piece[position:].strip()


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
