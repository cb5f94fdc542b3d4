import json
import os
import time
import tracemalloc

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.context import breakdown, changes, prefix
from pitap.features.context.intake import Intake
from pitap.features.context.recordings import Recordings
from pitap.features.context.records import Update
from pitap.features.context.transcript import Transcript
from pitap.settings.proxy import HistorySettings
from pitap.wire import answer
from tests.support.transcripts import Session, call, result, said

KEY = "sk-proj-" + "Zq7" * 16


def texts(transcript, request):
    return [item.text for item in transcript.items_of(request)]


@given(st.lists(st.text(max_size=5), min_size=1, max_size=12), st.data())
def test_every_turn_is_whole_and_an_edit_is_found_however_the_history_was_sent(words, data):
    session = Session()
    copy = Transcript("session")
    history = []
    for number, word in enumerate(words):
        reply = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": word}]}
        history.append(said("user", word))
        if number and data.draw(st.booleans()):
            request = session.turn(history[-1:], [reply], previous_response_id=f"r{number}")
        else:
            request = session.turn(history, [reply])
        copy.apply(
            msgspec.json.decode(msgspec.json.encode(session.transcript.since(copy.cursor)), type=Update)
        )
        assert texts(copy, copy.requests[-1]) == [item["content"] for item in history]
        history.append(said("assistant", word))
    assert len(session.transcript.items) == 2 * len(set(words))

    place = data.draw(st.integers(0, len(history) - 2))
    history[place] = history[place] | {"content": history[place]["content"] + "!"}
    difference = prefix.difference(session.transcript, request, session.turn(history))
    assert (difference.changed, difference.item) == (["history"], place + 1)


WORDS = ["assistant", "developer", "user", "function_call", "function_call_output", "reasoning", "\ud83d", ""]
WORDS += ["additional_tools", "input_image", "namespace"]
KEYS = ["type", "role", "content", "text", "tools", "name", "arguments", "call_id", "output", "tool_calls"]
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=10,
)


@given(JSON, st.lists(JSON, max_size=4), st.lists(JSON, max_size=2))
def test_any_input_equals_itself_and_can_be_shown(other, items, reply):
    session = Session()
    odd = session.turn(other, tools=other, instructions=other)
    first = session.turn(items, reply)
    second = session.turn(items)
    transcript = session.transcript
    assert changes.between(transcript, first, second).edits == []
    shown = [changes.between(transcript, odd, first), breakdown.of(transcript, second)]
    assert msgspec.json.encode([*shown, transcript.items, transcript.requests])


def test_continuing_an_unseen_response_leaves_the_history_unknown():
    session = Session()
    first = session.turn([said("user", "a")])
    second = session.turn([said("user", "b")], previous_response_id="other")
    difference = prefix.difference(session.transcript, first, second)
    assert (difference.changed, difference.history_known) == ([], False)
    assert breakdown.of(session.transcript, second).entries[0].name == "earlier items that pitap did not see"


def test_a_secret_is_masked_everywhere_and_a_change_in_it_still_counts():
    session = Session()
    command = call("1", "bash", command=f"{'x' * 80} {KEY}")
    first = session.turn([command, result("1", KEY)], [said("assistant", KEY)], metadata={"key": KEY})
    second = session.turn([command, result("1", KEY + "2")])
    assert b"Zq7" not in msgspec.json.encode([session.transcript.items, session.transcript.requests])
    assert prefix.difference(session.transcript, first, second).item == 2


def test_an_unfinished_answer_leaves_out_the_start_of_a_secret():
    events = [
        {"type": "response.output_text.delta", "delta": piece} for piece in ("The key ", "is sk-pr", "oj")
    ]
    (message,) = answer.items([json.dumps(event).encode() for event in events])
    assert message["content"] == "The key is "


def test_500_turns_take_little_more_memory_than_their_text_and_are_counted_fairly():
    session = Session()
    session.turn([said("user", "Start with the detectors loaded")])
    tracemalloc.start()
    for number in range(1, 501):
        output = result(f"call_{number - 1}", f"line {number}\n" * 400)
        session.turn(
            [output], [call(f"call_{number}", "read", path="a.py")], previous_response_id=f"r{number}"
        )
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert session.transcript.requests[-1].length == 1000
    assert held < 5_000_000
    assert 0.9 * held < session.intake.size < 1.5 * held


def test_pictures_and_what_has_left_the_context_are_dropped_first():
    session = Session()
    picture = said("user", [{"type": "input_image", "image_url": "data:image/png;base64," + "A" * 1000}])
    session.turn([said("user", "kept " * 200), said("user", "gone " * 200), picture])
    session.turn([said("user", "kept " * 200), picture])
    session.intake.drop_texts(1500)
    assert [item.json is not None for item in session.transcript.items] == [True, False, False]


def test_a_recording_is_read_up_to_a_torn_line_and_goes_on_without_false_edits(tmp_path):
    recordings = Recordings(tmp_path)
    session = Session()
    history = [said("user", f"Use {KEY}")]
    session.turn(history)
    saved = recordings.save(session.transcript, None, HistorySettings())
    session.turn([*history, said("user", "more")])
    recordings.save(session.transcript, saved, HistorySettings())
    (file,) = tmp_path.iterdir()
    assert recordings.load("session")[0].requests == session.transcript.requests
    file.write_bytes(file.read_bytes()[:-9])

    session.transcript, is_intact = recordings.load("session")
    session.intake = Intake(session.transcript)
    assert (len(session.transcript.requests), is_intact) == (1, False)
    later = session.turn([*history, said("user", "again")])
    assert prefix.difference(session.transcript, session.transcript.requests[0], later).changed == []


def test_recordings_are_bounded_by_age_and_size(tmp_path):
    for name, days in {"new": 0, "recent": 1, "crowded-out": 2, "old": 31}.items():
        path = tmp_path / f"{name}.jsonl"
        path.write_bytes(b"x" * 400_000)
        os.utime(path, (time.time() - days * 86400,) * 2)
    Recordings(tmp_path).prune(HistorySettings())
    assert not (tmp_path / "old.jsonl").exists()
    Recordings(tmp_path).prune(HistorySettings(record_megabytes=1))
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["new", "recent"]
