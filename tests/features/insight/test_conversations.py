import json
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from pitap.features.insight import conversations
from pitap.features.insight.conversations import Conversations
from pitap.wire.payload import Payload
from pitap.wire.turn import Turn


def user(text):
    return {"role": "user", "content": text}


def observe(memory, items, session="s", answer=(), response_id="r", **fields):
    turn = Turn(0, session=session, client="pi", input_tokens=5000, outcome="completed")
    body = json.dumps({"prompt_cache_key": session, "input": items} | fields).encode()
    events = [json.dumps({"item": item}).encode() for item in answer]
    return memory.observe(turn, Payload(body), response_id, events)[0]


@given(st.lists(st.text(max_size=5), min_size=1, max_size=12), st.data())
def test_the_first_edited_item_is_found_however_the_history_was_sent(texts, data):
    memory, history = Conversations(), []
    for index, text in enumerate(texts):
        answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        if index and data.draw(st.booleans()):
            noted = observe(memory, [user(text)], answer=[answer], previous_response_id="r")
        else:
            noted = observe(memory, [*history, user(text)], answer=[answer])
        assert not index or noted.difference.changed == []
        history += [user(text), {"role": "assistant", "content": text}]
    place = data.draw(st.integers(0, len(history) - 2))
    history[place] = history[place] | {"content": history[place]["content"] + "!"}
    difference = observe(memory, history).difference
    assert (difference.changed, difference.item) == (["history"], place + 1)


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["assistant", "message", "\ud83d", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["type", "role", "content", "text"]), inner)
    ),
    max_leaves=8,
)


@given(JSON, st.lists(JSON, max_size=2))
def test_any_input_equals_itself(items, answer):
    memory = Conversations()
    observe(memory, items, answer=answer)
    assert observe(memory, items).difference.changed == []


def test_continuing_an_unseen_response_leaves_the_history_unknown():
    memory = Conversations()
    observe(memory, [user("a")])
    difference = observe(memory, [user("b")], previous_response_id="other").difference
    assert (difference.changed, difference.history_known) == ([], False)


def test_memory_holds_no_text_and_is_bounded(monkeypatch):
    monkeypatch.setattr(conversations, "MAX_ITEMS", 1000)
    memory = Conversations()
    tracemalloc.start()
    for session in range(50):
        observe(memory, [user(f"{session} {n}" + "x" * 2000) for n in range(100)], session=str(session))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 400_000
    assert observe(memory, [], session="49").difference
    assert observe(memory, [], session="0").difference is None
