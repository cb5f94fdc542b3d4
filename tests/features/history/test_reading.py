"""One file at a time, however it was saved or interrupted."""

import tempfile
from compression import zstd
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.history import reading
from tests.support.session_files import as_lines, codex_line, codex_work, pi_answer, pi_header, pi_message

AT = 1_790_000_000
PI = as_lines(
    [
        pi_header("one", AT),
        pi_message(AT + 1, "user", "Half an emoji: \ud83d"),
        pi_answer(AT + 2, 100, 900, 7, text="\ud83d"),
        {"type": "custom", "name": {"an": "extension's"}, "usage": 3},
        pi_answer(AT + 3, 0, 0, 0),
        pi_answer(AT + 4, 200, 0, 8),
    ]
).encode()
CODEX = as_lines(
    [codex_line(AT, "session_meta", id="two"), *codex_work(AT, [(1000, 900, 7), (200, 0, 8)])]
).encode()
TOKENS = [(1000, 900, 7), (200, 0, 8)]


def tokens(turns):
    return [(turn.input_tokens, turn.cached_tokens, turn.output_tokens) for turn in turns]


@pytest.mark.parametrize("content", [PI, CODEX], ids=["pi", "codex"])
@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.jsonl", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")),
        ("a.jsonl", bytes.rstrip),
        ("a.jsonl.zst", zstd.compress),
    ],
)
def test_the_way_a_file_was_saved_makes_no_difference(tmp_path, content, name, saved):
    (tmp_path / name).write_bytes(saved(content))
    excerpt = reading.read(tmp_path / name, None)
    assert tokens(excerpt.turns) == TOKENS
    assert excerpt.bookmark.damaged_lines == 0


@given(st.sampled_from([PI, CODEX]), st.lists(st.integers(0, 2000), max_size=4))
def test_a_growing_file_gives_each_turn_once(content, sizes):
    turns = []
    bookmark = None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.jsonl")
        for size in [*sorted(sizes), len(content)]:
            path.write_bytes(content[:size])
            excerpt = reading.read(path, bookmark)
            turns += excerpt.turns
            bookmark = excerpt.bookmark
    assert tokens(turns) == TOKENS
    assert (bookmark.damaged_lines, bookmark.lines) == (0, content.count(b"\n"))


@pytest.mark.parametrize("bad", [b"\x00\xff{", b"[]", as_lines([pi_answer(AT, -5), pi_answer(1)]).encode()])
def test_a_damaged_line_is_counted_and_the_rest_is_read(tmp_path, bad):
    header, rest = PI.split(b"\n", 1)
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([header, bad, rest]))
    excerpt = reading.read(tmp_path / "a.jsonl", None)
    assert (tokens(excerpt.turns), excerpt.bookmark.first_damaged_line) == (TOKENS, 2)


def test_a_rewritten_file_is_read_afresh(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(PI)
    first = reading.read(path, None)
    path.write_bytes(PI.replace(b'"id":"', b'"id":"new'))
    assert [turn.key for turn in reading.read(path, first.bookmark).turns] == [t.key for t in first.turns]
