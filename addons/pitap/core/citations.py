"""Turns the citation markers in a model's text into Markdown links.

pi's Markdown hook cannot wait for the daemon. So the bridge is given `PATTERN`, which reads the same
in JavaScript, and the finished links from `links`; all that it does itself is look them up.
"""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, urlsplit

REFERENCE = r"turn\d+[a-z]+\d+"
# Group 1 is code, which stays as it is. Group 2 is a marker's references, each after a U+E202.
# A match with neither is a marker that the stream has not finished.
PATTERN = (
    r"(```[\s\S]*?(?:```|$)|~~~[\s\S]*?(?:~~~|$)|``[^\n]*?``|`[^`\n]*`)"
    rf"|\ue200cite((?:\ue202{REFERENCE})+)\ue201"
    r"|\ue200[\w\ue202]*$"
)
_PATTERN = re.compile(PATTERN, re.ASCII)


def web_address(url: str) -> tuple[str, str] | None:
    """The domain of an HTTP URL, and the URL in a form that cannot end a link early."""
    try:
        parts = urlsplit(url)
        host, escaped = parts.hostname or "", quote(url, safe="%/:=&?~#+!$,;@*")
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.-]+", host) or "\\" in parts.netloc:
        return None
    return host.removeprefix("www."), escaped


def links(sources: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Markdown links by reference, from pairs of reference and URL. A reference with two URLs gets none."""
    found: dict[str, str] = {}
    for reference, url in sources:
        if address := web_address(url):
            link = "[{}]({})".format(*address)
            found[reference] = link if found.get(reference, link) == link else f"[{reference}]"
    return found


def resolve(text: str, known: Mapping[str, str], *, streaming: bool = False) -> str:
    """For display only. An unknown reference shows as `[turn1view0]`: no URL is made up."""

    def replace(match: re.Match[str]) -> str:
        if not match[2]:
            return match[0] if match[1] or not streaming else ""
        return " ".join(dict.fromkeys(known.get(ref, f"[{ref}]") for ref in match[2].split("\ue202")[1:]))

    return _PATTERN.sub(replace, text)
