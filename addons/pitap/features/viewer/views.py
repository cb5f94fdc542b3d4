"""How the viewer shows events: as indented JSON, with a run of deltas joined into its text."""

import json
from itertools import groupby
from typing import Any

from mitmproxy.contentviews import Contentview, Metadata, SyntaxHighlight

from pitap.util.fields import parse_object
from pitap.wire.redact_stream import masked_events
from pitap.wire.sse import SseParser


class Events(Contentview):
    """Shows a streamed answer as a list of its events."""

    @property
    def syntax_highlight(self) -> SyntaxHighlight:
        return "yaml"

    def render_priority(self, data: bytes, metadata: Metadata) -> float:
        return 2 if data.startswith(b"data: {") else -1

    def prettify(self, data: bytes, metadata: Metadata) -> str:
        events = SseParser().feed(data)
        parts = []
        for kind, run in groupby(masked_events(events), _delta_type):
            if kind:
                parts.append(_dumped({kind: "".join(parse_object(event)["delta"] for event in run)}, None))
            else:
                parts += map(_indented, run)
        return "\n".join(parts)


def _delta_type(event: bytes) -> str | None:
    parsed = parse_object(event)
    return str(parsed.get("type")) if isinstance(parsed.get("delta"), str) else None


def _indented(event: bytes) -> str:
    parsed = parse_object(event)
    if not parsed:
        return event.decode(errors="replace")
    return _dumped(parsed, 2)


def _dumped(value: dict[str, Any], indent: int | None) -> str:
    # Half an emoji stays an escape.
    return json.dumps(value, indent=indent, ensure_ascii=False).encode(errors="backslashreplace").decode()
