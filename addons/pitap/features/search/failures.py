"""What went wrong inside an answer that had status 200, and what to try next."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pitap.features.search.blocks import LOOKUP_KINDS, Block

type Commands = Mapping[str, Sequence[Mapping[str, Any]]]

NAVIGATION = ("open", "click", "find", "screenshot")
_HINTS = {
    "invalid ref_id": "The reference is unknown here or has expired. Search again and use a new one.",
    "not safe to open": "Direct URLs are often refused. Search for the page and open its reference.",
    "is not accessible": "Search for the page and open its reference, or use another source.",
    "not application/pdf": "A screenshot needs a PDF, and this is something else. Open it to read it.",
    "Error parsing function call": "The service rejected the arguments. Check them and try again.",
    "ClientResponseError": "The service failed. Try once more, later.",
    "Found no tool response": "There is no data: check the arguments, or use a web search.",
}


def explain(blocks: Sequence[Block], commands: Commands) -> list[str]:
    """Give each failed block its hint, and return a line for each item that got no answer."""
    failed = [block for block in blocks if block["kind"] == "error"]
    for block in failed:
        hints = (hint for cause, hint in _HINTS.items() if cause in block["text"])
        block["hint"] = next(hints, "Try another source.")

    missing = []
    for kind in LOOKUP_KINDS.values():
        # A lookup's reference ends in its position in the request.
        answered = {re.split("[a-z]", block["ref"] or "")[-1] for block in blocks if block["kind"] == kind}
        for index, item in enumerate(commands.get(kind, ())):
            if str(index) not in answered:
                missing.append(f"No {kind} result for {_subject(item)}. {_lookup_hint(kind, item)}")

    asked = sum(len(commands.get(family, ())) for family in NAVIGATION)
    pages = sum(block["kind"] == "page" for block in blocks) + sum(bool(block["ref"]) for block in failed)
    if pages < asked and (pages or not failed):
        missing.append(f"Only {pages} of {asked} pages came back. Ask for the others one at a time.")
    for family, kind in (("search_query", "source"), ("image_query", "image")):
        if commands.get(family) and not any(b["kind"] in (kind, "empty", "error", "unknown") for b in blocks):
            missing.append(f"No result for {family}. Try other words.")
    return missing


def _subject(item: Mapping[str, Any]) -> str:
    named = ("location", "ticker", "league", "fn", "team", "utc_offset")
    return " ".join(str(item[key]) for key in named if key in item)


def _lookup_hint(kind: str, item: Mapping[str, Any]) -> str:
    if kind == "weather":
        return "Weather is sometimes unavailable for valid places: try once more, then use a web search."
    if kind == "finance":
        if item["type"] == "crypto":
            return "Crypto needs a bare ticker, such as BTC, not BTC-USD."
        if item["type"] == "index":
            return "Indexes are not served: look up a fund that tracks it, or use a web search."
        if "." in item["ticker"] or item.get("market", "USA") not in ("USA", "OTC", ""):
            return "Listings outside the US are unreliable, whatever the market: use a web search."
        return "Check the ticker and its type; an ETF needs the type `fund`."
    if kind == "sports" and (item["league"], item["fn"]) == ("nhl", "standings"):
        return "NHL standings are not served: use a web search."
    if kind == "sports" and item["fn"] == "schedule" and ("team" in item or "opponent" in item):
        return "Some leagues, such as the NBA, fail with a team or opponent: ask for the whole schedule."
    return "Check the arguments, or use a web search."
