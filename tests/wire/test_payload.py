import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.util.errors import Uneditable
from pitap.wire.payload import Payload, encode

# JSON text is built directly, so that it can hold what Python's values cannot.
pieces = st.sampled_from(
    [r"\ud83d", r"\uDC00", r"\ud83d\ude00", r"\\ud83d", r"\\", r"\"", r"\n", "}", "ÿ", "🦦"]
)
strings = st.lists(pieces | st.text().map(lambda text: json.dumps(text, ensure_ascii=False)[1:-1])).map(
    lambda parts: '"' + "".join(parts) + '"'
)
numbers = st.sampled_from(
    ["1e999", "-0.0", "1.10", "9" * 5000, "0.1234567890123456789012"]
) | st.integers().map(str)
names = st.sampled_from(["service_tier", "text", "input", "日本語", 'a"b', "\ud83d", "\\ud"]) | st.text()
spaces = st.sampled_from(["", " ", "\r\n\t"])


def as_object(members, space=""):
    return (
        "{" + space + ",".join(f"{json.dumps(k)}{space}:{space}{v}{space}" for k, v in members.items()) + "}"
    )


values = st.recursive(
    strings | numbers | st.sampled_from(["null", "true", "false"]),
    lambda inner: (
        st.lists(inner, max_size=4).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(names, inner, max_size=4).map(as_object)
    ),
    max_leaves=12,
)


def exactly(text):
    """Parsed with every number as its digits, and every object as its members in order."""
    return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=list)


@given(st.dictionaries(names, values, max_size=6), spaces, st.sampled_from(["priority", None]))
def test_only_the_edited_member_changes(members, space, tier):
    edited = Payload(as_object(members, space).encode()).edited({"service_tier": tier and encode(tier)})

    expected = {
        key: value for key, value in (members | {"service_tier": tier and f'"{tier}"'}).items() if value
    }
    assert exactly(edited.body) == exactly(as_object(expected))
    assert {key: bytes(raw).decode() for key, raw in edited.members.items()} == expected


@given(st.lists(values, max_size=5))
def test_items_are_the_bytes_they_were(items):
    body = as_object({"input": f"[{','.join(items)}]"}).encode()
    assert [bytes(item).decode() for item in Payload(body).items("input")] == items


@given(
    st.binary()
    | values.map(str.encode).flatmap(lambda text: st.integers(0, len(text)).map(lambda n: text[:n]))
)
def test_anything_else_is_refused_and_never_misread(body):
    try:
        payload = Payload(body)
    except Uneditable:
        return
    assert list(payload.members) == list(dict(exactly(body.decode(errors="replace"))))


def test_nesting_too_deep_to_read_is_refused():
    with pytest.raises(Uneditable):
        Payload(b'{"a":' + b"[" * 5_000_000 + b"]" * 5_000_000 + b"}")
