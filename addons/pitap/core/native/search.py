"""Hosted web search: declaring it on a request, and collecting what pi drops from the answer."""

import re
from dataclasses import dataclass, field
from typing import Any

from pitap.core import citations
from pitap.core.draft import Draft
from pitap.core.loose import member, objects, text
from pitap.core.native.items import elements, kind, word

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
    tools, settings = elements(draft.current("tools")), draft.settings.search
    if not any(str(kind(tool)).startswith("web_search") for tool in tools):
        size = {} if settings.context_size == "medium" else {"search_context_size": settings.context_size}
        draft.set("tools", [*tools, {"type": "web_search", **_ACCESS[settings.mode], **size}])
    include = elements(draft.current("include"))
    present = [word(raw) for raw in include]
    draft.set("include", [*include, *(name for name in _INCLUDES if name not in present)])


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
            self._search(item)
        elif item.get("type") == "message":
            for part in objects(item.get("content")):
                for annotation in objects(part.get("annotations")):
                    self._citation(annotation, text(part.get("text")) or "")

    def _search(self, call: dict[str, Any]) -> None:
        action = member(call, "action")
        failed = " (failed)" if call.get("status") == "failed" else ""
        self.steps += [step + failed for step in _steps(action)]
        for source in objects(action.get("sources")) + objects(call.get("results")):
            if url := text(source.get("url")):
                self.consulted[url] = text(source.get("title")) or self.consulted.get(url, "")
                if reference := text(source.get("ref_id")):
                    self.references.append((reference, url))

    def _citation(self, annotation: dict[str, Any], answer: str) -> None:
        url = text(annotation.get("url"))
        if annotation.get("type") != "url_citation" or not url:
            return
        self.cited[url] = text(annotation.get("title")) or self.cited.get(url, "")
        start, end = annotation.get("start_index"), annotation.get("end_index")
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= start + _LONGEST_MARKER:
            # With several references in one marker, nothing says which of them is this URL.
            found = _REFERENCE.findall(answer[start:end])
            self.references += [(found[0], url)] if len(found) == 1 else []


def _steps(action: dict[str, Any]) -> list[str]:
    url = text(action.get("url")) or "a page"
    if action.get("type") == "open_page":
        return [f"Opened {url}"]
    if action.get("type") == "find_in_page":
        return [f"Looked for “{text(action.get('pattern')) or ''}” in {url}"]
    listed = action.get("queries")
    queries = filter(text, listed if isinstance(listed, list) and listed else [action.get("query")])
    return [f"Searched for “{query}”" for query in queries] or ["Searched the web"]
