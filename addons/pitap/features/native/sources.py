"""Shows what the hosted web search did and cited, all of which pi drops."""

from pitap.features.native.search import Findings
from pitap.features.native.service import Native
from pitap.pi.facts import Event
from pitap.pi.line import BOLD, DIM, Pen, cut
from pitap.pi.session import PiSession
from pitap.pi.toolbox import Toolbox
from pitap.util import citations
from pitap.util.fields import member, parse_object
from pitap.util.text import one_line
from pitap.wire.turn import Exchange

_MOST_STEPS = 10
_MOST_CITED = 30
_MOST_CONSULTED = 10
_LONGEST_TEXT = 160


class SearchSources:
    """Collects a session's hosted searches, and lists them in pi after each answer."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._findings = Findings()
        pi.listen(pi.hub.hooks.event("response.output_item.done"), self._take_item)
        pi.events.connect(self._take)

    def _take_item(self, exchange: Exchange, event: bytes) -> None:
        if exchange.origin.session != self._pi.id:
            return
        if b'"web_search_call"' not in event and b'"url_citation"' not in event:
            return
        if self._pi.hub.service(Native).is_on("hosted_search", exchange.origin, exchange.turn.model):
            self._findings.add(member(parse_object(event), "item"))
            references = self._findings.references
            self._findings.references = []
            self._pi.part(Toolbox).cite(citations.links(references))

    def _take(self, event: Event) -> None:
        # By now pi has stored the answer, so the list comes after it.
        if event.type in ("turn_start", "agent_end"):
            findings = self._findings
            self._findings = Findings()
            lines = _report_lines(findings, Pen(self._pi.color and self._pi.tui))
            if lines:
                self._pi.note("\n".join(lines))


def _report_lines(findings: Findings, pen: Pen) -> list[str]:
    """The lines that list the searches, the pages cited and the others consulted."""
    steps = [pen.paint(_short(step), DIM) for step in findings.steps]
    others = {url: title for url, title in findings.consulted.items() if url not in findings.cited}
    return [
        *_at_most(steps, _MOST_STEPS),
        *_listed("Sources", findings.cited, _MOST_CITED, pen),
        *_listed("Also consulted" if findings.cited else "Consulted", others, _MOST_CONSULTED, pen),
    ]


def _listed(heading: str, titles: dict[str, str], most: int, pen: Pen) -> list[str]:
    lines = []
    for url, title in titles.items():
        address = citations.web_address(url)
        if address:
            host, safe_url = address
            lines.append(f"  {_short(title) or host}  {pen.paint(safe_url, DIM)}")
    if not lines:
        return []
    return [pen.paint(heading, BOLD), *_at_most(lines, most)]


def _at_most(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], f"  and {len(lines) - most} more"]


def _short(text: str) -> str:
    return cut(one_line(text[: 4 * _LONGEST_TEXT]), _LONGEST_TEXT)
