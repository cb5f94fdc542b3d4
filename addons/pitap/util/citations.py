"""Turns the citation markers in a model's text into Markdown links.

pi's Markdown hook cannot wait for the daemon. So the bridge is given `PATTERN`, a JavaScript regular
expression, and the finished links from `links`; all that it does itself is look them up.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote, urlsplit

REFERENCE = r"turn\d+[a-z]+\d+"
# Group 1 is code, which stays as it is. Group 2 is a marker's references, each after a U+E202.
# A match with neither is a marker that the stream has not finished.
PATTERN = (
    r"(```[\s\S]*?(?:```|$)|~~~[\s\S]*?(?:~~~|$)|``[^\n]*?``|`[^`\n]*`)"
    rf"|\ue200cite((?:\ue202{REFERENCE})+)\ue201"
    r"|\ue200[\w\ue202]*$"
)


def web_address(url: str) -> tuple[str, str] | None:
    """The domain of an HTTP URL, and the URL in a form that cannot end a link early."""
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        escaped = quote(url, safe="%/:=&?~#+!$,;@*")
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.-]+", host) or "\\" in parts.netloc:
        return None
    return host.removeprefix("www."), escaped


def links(sources: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Markdown links by reference, from pairs of reference and URL."""
    found: dict[str, str] = {}
    for reference, url in sources:
        address = web_address(url)
        if address:
            domain, escaped = address
            learn(found, [(reference, f"[{domain}]({escaped})")])
    return found


def learn(known: dict[str, str], more: Iterable[tuple[str, str]]) -> None:
    """Add pairs of reference and link. A reference with two links gets none: either could be wrong."""
    for reference, link in more:
        if known.setdefault(reference, link) != link:
            known[reference] = f"[{reference}]"
