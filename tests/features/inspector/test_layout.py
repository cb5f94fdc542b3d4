"""The order of a conversation, and the geometry of the pictures."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.context import parts
from pitap.features.context.breakdown import Breakdown, ContextShare
from pitap.features.context.records import RecordedRequest
from pitap.features.context.transcript import Transcript, shared_start
from pitap.features.inspector import charts, conversation
from pitap.features.inspector.rows import TurnRow
from pitap.features.inspector.source import Texts
from pitap.wire.turn import Turn


def read(*turns):
    """The conversation of turns, each given as the words of its context and those of its answer."""
    transcript = Transcript("session")
    known = {}

    def ids(words):
        for word in words.split():
            if word not in known:
                known[word] = len(known)
                transcript.items.append(parts.item_of({"role": "user", "content": word}, known[word], {}))
        return [known[word] for word in words.split()]

    before = []
    for index, (context, answer) in enumerate(turns):
        sent = ids(context)
        kept = shared_start(before, sent)
        base = index - 1 if index else None
        transcript.add(RecordedRequest(index, Turn(index), base, kept, sent[kept:], answer=ids(answer)))
        before = sent
    entries = conversation.entries(Texts(transcript))
    return " ".join(
        entry.item.text if entry.item else f"-{entry.removed}" if entry.removed else "|" for entry in entries
    )


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        pytest.param([("go", "ok"), ("go ok go", "ok")], "go ok | go ok |", id="the same words twice"),
        pytest.param([("go", ""), ("go", "ok")], "go | ok |", id="a retry"),
        pytest.param(
            [("go", "half"), ("go again", "ok")], "go half | again ok |", id="an answer not sent back"
        ),
        pytest.param(
            [("rules a", "b"), ("laws a b c", "d")], "rules a b | -1 laws c d |", id="new instructions"
        ),
        pytest.param([("a b c", "d"), ("summary d e", "f")], "a b c d | -3 summary e f |", id="compaction"),
    ],
)
def test_each_item_is_shown_where_it_first_appears(turns, expected):
    assert read(*turns) == expected


@given(
    st.lists(st.tuples(st.sampled_from(["tools", "messages", "images"]), st.integers(0, 10**6)), max_size=30)
)
def test_the_map_gives_each_tile_its_share_without_overlap(sizes):
    entries = [ContextShare(category, "name", tokens, False, 1, None, None) for category, tokens in sizes]
    total = sum(tokens for _, tokens in sizes)
    tiles = charts.context_map(Breakdown("session", 1, None, total, False, False, [], entries, [], [], None))

    assert sum(tile.tokens for tile in tiles) == total
    for tile in tiles:
        assert tile.box.width * tile.box.height == pytest.approx(100 * 100 * tile.tokens / total)
    for one, other in combinations([tile.box for tile in tiles], 2):
        across = min(one.x + one.width, other.x + other.width) - max(one.x, other.x)
        down = min(one.y + one.height, other.y + other.height) - max(one.y, other.y)
        assert min(across, down) < 1e-9


def test_a_long_timeline_keeps_its_failures_and_misses():
    rows = [TurnRow(number, id=number, outcome="completed", input_tokens=number) for number in range(5000)]
    rows[77].outcome = "failed"
    rows[3001].miss_tokens = 2000
    shown = [row.id for row in charts.timeline(rows).turns]
    assert len(shown) <= 160 and {77, 3001, 4999} <= set(shown)
