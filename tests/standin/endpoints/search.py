"""The Codex search endpoint, over a tiny invented web. `standin.state(Search).outputs` scripts raw output."""

import collections
import json
import re

from ..faults import Status
from ..routing import route

SEPARATOR = "-" * 80 + "\n"
NO_DATA = "Found no tool response. This likely means the arguments you provided were not valid."
# Each family's required and optional members.
FAMILIES = {
    "search_query": ("q", "recency domains"),
    "image_query": ("q", "recency domains"),
    "open": ("ref_id", "lineno"),
    "click": ("ref_id id", ""),
    "find": ("ref_id pattern", ""),
    "screenshot": ("ref_id pageno", ""),
    "finance": ("ticker type", "market"),
    "weather": ("location", "start duration"),
    "sports": ("tool fn league", "team opponent date_from date_to num_games locale"),
    "time": ("utc_offset", ""),
}
MEMBERS = {"id", "model", "commands", "input", "reasoning", "max_output_tokens", "settings"}
OTTERS, DIET, REPORT = (f"https://example.org/{path}" for path in ("otters", "diet", "report.pdf"))
PAGES = {
    OTTERS: (
        "Otter facts",
        "L0: # Otter facts\nL1: \nL2: \ue200cite\ue2020†Diet\ue201 L3: See the 【1†report†example.org】.\n"
        "L4: Otters live beside rivers.",
    ),
    DIET: ("What otters eat", "L0: Mostly fish."),
    REPORT: ("River survey", "L0: The count rose this year."),
}
LINKS = {OTTERS: [DIET, REPORT]}


def cite(ref):
    return f"\ue200cite\ue202{ref}\ue201"


class Conversation:
    """What the service remembers under one `id`."""

    def __init__(self):
        self.calls = 0
        self.urls = {}


class Search:
    def __init__(self):
        self.outputs = collections.deque()
        self.conversations = collections.defaultdict(Conversation)


class _Call:
    def __init__(self, conversation, access):
        self.urls, self.turn, self.access = conversation.urls, conversation.calls, access
        conversation.calls += 1
        self.counts, self.results = collections.Counter(), []

    def ref(self, kind, url=None, title=None):
        ref = f"turn{self.turn}{kind}{self.counts[kind]}"
        self.counts[kind] += 1
        self.urls[ref] = url
        if title:
            self.results.append(
                {"type": "text_result", "ref_id": ref, "title": title} | ({"url": url} if url else {})
            )
        return cite(ref)

    def search_query(self, item):
        if "nothing" in item["q"]:
            return "Empty search results\nNo results were found for the provided queries"
        excerpts = {OTTERS: "Published: 3 days ago; Crawled: today; Otters live beside rivers.\n"}
        excerpts[REPORT] = "Crawled: yesterday; The count rose this year.\n"
        return SEPARATOR.join(
            f"{PAGES[url][0]} ({url})\n{self.ref('search', url, PAGES[url][0])} [wordlim: 200] {excerpt}"
            for url, excerpt in excerpts.items()
        )

    def image_query(self, item):
        return f"Gallery ({OTTERS})\n{self.ref('image', OTTERS)} # Otter on a rock\nA wet otter at dawn.\n"

    def _view(self, family, item, url, body=None, failure=None):
        source = f"Source: {family}({json.dumps(item, separators=(',', ':'))})"
        if url not in PAGES:
            direct = item["ref_id"].startswith("http")
            failure = (
                f"URL {item['ref_id']} is not safe to open"
                if direct
                else "Unable to resolve: invalid ref_id argument"
            )
        if failure:
            marker = self.ref("view", None, "Internal Error")
            return f"Internal Error ()\n{marker} [wordlim: 200] {source}; \n{failure}\n"
        title, lines = PAGES[url]
        meta = f"Content type: text/html; {source}; Total lines: {len(re.findall(r'L\d+:', lines))}"
        return f"{title} ({url})\n{self.ref('view', url, title)} [wordlim: 200] {meta}\n{body or lines}\n"

    def _url(self, item):
        return self.urls.get(item["ref_id"], item["ref_id"])

    def open(self, item):
        return self._view("open", item, self._url(item))

    def click(self, item):
        links = LINKS.get(self._url(item), []) if "view" in item["ref_id"] else []
        return self._view("click", item, dict(enumerate(links)).get(item["id"]))

    def find(self, item):
        lines = PAGES.get(self._url(item), ("", ""))[1].split("\n")
        hits = "\n".join(line for line in lines if item["pattern"] in line)
        return self._view(
            "find", item, self._url(item), hits or f'No matching text found for "{item["pattern"]}"'
        )

    def screenshot(self, item):
        if self._url(item) == REPORT and "view" in item["ref_id"]:
            return f" ({REPORT})\n{self.ref('view', REPORT)} "
        return self._view("screenshot", item, self._url(item), failure="content type is not application/pdf")

    def weather(self, item):
        ref = self.ref("forecast")
        return (self.access is not False and item["location"] != "Atlantis") and (
            f"{ref} Weather for {item['location']}, {item['location']}, Norway, Norway:\n"
            "Current Conditions: Light snow, 28°F (-2°C)\nDaily Forecast:\n"
            "Saturday, January 02: Snow showers, High: 30°F (-1°C), Low: 21°F (-6°C)\n"
            "Sunday, January 03: Clear, High: 27°F (-3°C), Low: 16°F (-9°C)\nSevere weather alerts:\n"
            "[SevereWeather(name='Coast', summary='Ice warning in effect.', details='A long bulletin')]"
        )

    def finance(self, item):
        ref, ticker = self.ref("finance"), item["ticker"]
        return (self.access is not False and item["type"] != "index" and ticker.isalpha()) and (
            f"{ref} Example Corp ({ticker}) is a {item['type']} in the USA market. The price is 102.0 USD "
            "currently with a change of 2.00000 (0.02000%) from the previous close. The intraday high is "
            "103.5 USD and the intraday low is None USD. The latest open price was 100.2 USD and the "
            "intraday volume is 1234567. The market cap is 5,100,000,000. The PE ratio is 20.4. The EPS "
            "ratio is 5.0. The latest trade time is Thursday, December 31, 21:00:00 UTC."
        )

    def sports(self, item):
        ref = self.ref("sports")
        if self.access != "indexed" or (item["league"], item["fn"]) == ("nhl", "standings"):
            return None
        if item["fn"] == "schedule":
            return not (item["league"] == "nba" and "team" in item) and f"{ref} Jan 2: Otters at Herons 99-97"
        return (
            f"{ref} # Conference: Eastern Conference\nHarbor Otters 20-8\nValley Herons 17-11\n"
            "# Conference: Western Conference\nMesa Foxes 22-6"
        )

    def time(self, item):
        return f"{self.ref('time')} The time in UTC{item['utc_offset']} is Jan 3, 2027, 1:30:00\u202fAM"


def _violation(commands):
    if commands.get("response_length", "medium") not in ("short", "medium", "long"):
        return "response_length"
    searches = len(commands.get("search_query", ()))
    if searches > (3 if commands.get("response_length") == "short" else 4):
        return "search_query"
    for family in commands.keys() - {"response_length"}:
        required, optional = (set(names.split()) for names in FAMILIES.get(family, ("?", "")))
        if not all(required <= item.keys() <= required | optional for item in commands[family]):
            return family
    return None


@route("POST", "chatgpt.com/backend-api/codex/alpha/search")
async def search(request):
    body, state = request.body, request.standin.state(Search)
    if not isinstance(body, dict) or not {"id", "model", "commands"} <= body.keys() <= MEMBERS:
        raise Status(400, {"detail": "id, model and commands are required, and nothing unknown is allowed"})
    access = body.get("settings", {}).get("external_web_access", "indexed")
    if not (isinstance(access, bool) or access == "indexed"):
        raise Status(400, {"detail": "Invalid external_web_access"})
    if wrong := _violation(body["commands"]):
        return {"output": f"Error parsing function call: invalid {wrong}. " + '{"type": "object"}' * 200}
    if state.outputs:
        return {"output": state.outputs.popleft(), "results": None}
    call = _Call(state.conversations[request.account, body["id"]], access)
    blocks = [getattr(call, family)(item) for family in FAMILIES for item in body["commands"].get(family, ())]
    # A lookup that has no data is left out without a word.
    return {"output": SEPARATOR.join(filter(None, blocks)) or NO_DATA, "results": call.results}
