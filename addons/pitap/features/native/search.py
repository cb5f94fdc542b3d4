"""Hosted web search: declaring it on a request, and collecting what pi drops from the answer."""

import re
from dataclasses import dataclass, field
from typing import Any

from pitap.app.draft import Draft
from pitap.features.native.items import elements_of, kind, short_value
from pitap.util import citations
from pitap.util.fields import member, objects, text

_INCLUDES = ("web_search_call.action.sources", "web_search_call.results")
_ACCESS: dict[str, dict[str, bool]] = {
    "auto": {},
    "cached": {"external_web_access": False},
    "indexed": {"external_web_access": True, "indexed_web_access": True},
    "live": {"external_web_access": True},
}
_REFERENCE = re.compile(citations.REFERENCE, re.ASCII)
_LONGEST_MARKER = 200


def declare(draft: Draft) -> None:
    """Add the hosted search tool to a request, and ask for its sources in the answer."""
    settings = draft.settings.search
    tools = elements_of(draft.current("tools"))
    if not any(str(kind(tool)).startswith("web_search") for tool in tools):
        search: dict[str, object] = {"type": "web_search", **_ACCESS[settings.mode]}
        if settings.context_size != "medium":
            search["search_context_size"] = settings.context_size
        draft.set("tools", [*tools, search])
    include = elements_of(draft.current("include"))
    present = [short_value(raw) for raw in include]
    missing = [name for name in _INCLUDES if name not in present]
    draft.set("include", [*include, *missing])


@dataclass
class Findings:
    """What the searches of one or more answers did. All of it is foreign text."""

    steps: list[str] = field(default_factory=list)
    # Titles by URL.
    cited: dict[str, str] = field(default_factory=dict)
    consulted: dict[str, str] = field(default_factory=dict)
    # The references of citation markers, each with its URL.
    references: list[tuple[str, str]] = field(default_factory=list)

    def add(self, item: dict[str, Any]) -> None:
        """Take a finished output item."""
        if item.get("type") == "web_search_call":
            self._add_search(item)
        elif item.get("type") == "message":
            for part in objects(item.get("content")):
                for annotation in objects(part.get("annotations")):
                    self._add_citation(annotation, text(part.get("text")) or "")

    def _add_search(self, call: dict[str, Any]) -> None:
        action = member(call, "action")
        failed = " (failed)" if call.get("status") == "failed" else ""
        self.steps += [step + failed for step in _steps(action)]
        for source in objects(action.get("sources")) + objects(call.get("results")):
            url = text(source.get("url"))
            if not url:
                continue
            self.consulted[url] = text(source.get("title")) or self.consulted.get(url, "")
            reference = text(source.get("ref_id"))
            if reference:
                self.references.append((reference, url))

    def _add_citation(self, annotation: dict[str, Any], answer: str) -> None:
        url = text(annotation.get("url"))
        if annotation.get("type") != "url_citation" or not url:
            return
        self.cited[url] = text(annotation.get("title")) or self.cited.get(url, "")
        start = annotation.get("start_index")
        end = annotation.get("end_index")
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= start + _LONGEST_MARKER:
            # With several references in one marker, nothing says which of them is this URL.
            found = _REFERENCE.findall(answer[start:end])
            if len(found) == 1:
                self.references.append((found[0], url))


def _steps(action: dict[str, Any]) -> list[str]:
    """What one search call did, in words."""
    url = text(action.get("url")) or "a page"
    if action.get("type") == "open_page":
        return [f"Opened {url}"]
    if action.get("type") == "find_in_page":
        return [f"Looked for “{text(action.get('pattern')) or ''}” in {url}"]
    queries = action.get("queries")
    if not isinstance(queries, list) or not queries:
        queries = [action.get("query")]
    return [f"Searched for “{query}”" for query in queries if text(query)] or ["Searched the web"]
