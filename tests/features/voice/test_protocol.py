import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.voice import protocol


def delegation(**changes):
    item = {"type": "delegation", "target": "client", "id": "a", "content": []}
    return json.dumps({"type": "delegation.created", "item": item | changes})


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("", []),
        ("a" * 500, [500]),
        ("a" * 501, [500, 1]),
        ("a" * 499 + "é", [499, 2]),
        ("😀" * 126, [500, 4]),
    ],
)
def test_chunks_are_cut_between_code_points(text, sizes):
    assert [len(chunk.encode()) for chunk in protocol.chunks(text)] == sizes


@given(st.text(), st.integers(1, 200))
def test_chunks_lose_nothing(piece, repeats):
    chunks = protocol.chunks(piece * repeats)
    assert "".join(chunks) == piece * repeats
    assert all(0 < len(chunk.encode()) <= 500 for chunk in chunks)
    assert all(len(chunk.encode()) > 496 for chunk in chunks[:-1])


def test_the_parts_of_a_request_are_joined():
    content = [{"type": "input_text", "text": text} for text in (" one", None, "two ")]
    assert protocol.parse(delegation(content=content)).item.request == "one\ntwo"


def test_an_append_survives_a_lone_surrogate():
    assert [json.loads(message) for message in protocol.append("item_3", "speakable", "a\ud83db")] == [
        {
            "type": "delegation.context.append",
            "delegation_item_id": "item_3",
            "channel": "speakable",
            "content": [{"type": "input_text", "text": "a?b"}],
        }
    ]


@pytest.mark.parametrize(
    "data",
    [
        "",
        "[]",
        '{"type": "session.usage.updated"}',
        '{"type": "turn.done"}',
        '{"type": "turn.done", "turn": {"role": "system"}}',
        delegation(target="server"),
        delegation(id=1),
        '{"type": "error", "error": ' + "[" * 100_000,
    ],
    ids=lambda data: data[:60],
)
def test_unknown_and_malformed_events_are_skipped(data):
    assert protocol.parse(data) is None


@pytest.mark.parametrize(
    ("fields", "text", "fatal"),
    [
        ({"message": "top", "error": {"message": "inner"}}, "top", False),
        ({"error": {"message": "inner", "code": "token_expired"}}, "inner", True),
        ({"error": {"code": ["odd"]}}, '{"code":["odd"]}', False),
        ({"error": "bare", "status": 401}, "bare", True),
        ({}, "no reason given", False),
    ],
)
def test_errors(fields, text, fatal):
    error = protocol.parse(json.dumps({"type": "error", **fields}))
    assert (error.text, error.rejects_login) == (text, fatal)
