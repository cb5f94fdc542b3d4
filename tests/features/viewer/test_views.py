import json

from mitmproxy.contentviews import Metadata

from pitap.features.viewer.views import Events


def test_deltas_are_joined_and_a_token_that_they_spell_is_masked():
    events = [{"type": "text", "delta": piece} for piece in ("Use s", "k-" + "a" * 10, "b" * 10, " \ud83d")]
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in [*events, {"type": "end"}])
    shown = Events().prettify(f"{stream}data: [DONE]\n\n".encode(), Metadata())
    assert shown == '{"text": "Use [redacted] \\ud83d"}\n{\n  "type": "end"\n}\n[DONE]'
