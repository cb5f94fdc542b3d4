import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.voice import prompts
from pitap.features.voice.conversation import HOLD_SECONDS, Conversation, Interrupted
from pitap.features.voice.delegation import UNTAKEN_SECONDS, Answered, Settled, Started, Taken
from pitap.features.voice.transcript import Utterance


class Call:
    def __init__(self, has_agent=True):
        self.conversation = Conversation(has_agent=has_agent)
        self.now = 0

    def event(self, type, **fields):
        return self.conversation.receive(json.dumps({"type": type, **fields}), self.now)

    def delegate(self, id, text="Run the linter."):
        content = [{"type": "input_text", "text": text}, {"type": "input_audio"}]
        item = {"type": "delegation", "target": "client", "id": id, "content": content}
        return self.event("delegation.created", item=item)

    def agent(self, *events):
        for event in events:
            self.conversation.observe(event, self.now)
        return self.sent()

    def sent(self):
        messages = map(json.loads, self.conversation.outgoing(self.now))
        return [
            (each["delegation_item_id"], each["channel"], each["content"][0]["text"]) for each in messages
        ]


@pytest.fixture
def call():
    return Call()


@pytest.fixture
def working(call):
    call.delegate("a")
    call.agent(Started(), Taken("a"))
    return call


def test_progress_is_silent_and_the_result_waits_until_the_agent_has_settled(working):
    assert working.agent(Answered("Looking.", "toolUse")) == [("a", "commentary", "Looking.")]
    assert (
        working.agent(Answered(" ", "toolUse"), Answered("", "error", "502"), Answered("Clean.", "stop"))
        == []
    )
    assert working.conversation.delegations.working
    assert working.agent(Settled()) == [("a", "speakable", "Clean.")]
    assert not working.conversation.delegations.working
    assert working.agent(Started(), Answered("Typed, not spoken.", "stop"), Settled()) == []


@pytest.mark.parametrize(
    ("events", "said"),
    [
        ([Answered("All fixed", "error", "quota"), Settled()], prompts.FAILED + "quota"),
        ([Answered("All fixed", "aborted"), Settled()], prompts.ABORTED),
        ([Answered("All fixed", "stop"), Settled(aborted=True)], prompts.ABORTED),
        ([Answered("All", "length"), Settled()], prompts.CUT_OFF + "All"),
        ([Answered("All fixed", "stop"), Answered("", "toolUse"), Settled()], prompts.NO_ANSWER),
        ([Settled()], prompts.NO_ANSWER),
    ],
)
def test_work_that_did_not_succeed_is_said_to_be_so(working, events, said):
    assert working.agent(*events) == [("a", "speakable", said)]


@pytest.mark.parametrize(
    ("stop_reason", "more", "limit"), [("stop", [Settled()], 4000), ("toolUse", [], 1200)]
)
def test_long_text_is_bounded_and_points_to_the_chat(working, stop_reason, more, limit):
    text = "".join(chunk for *_, chunk in working.agent(Answered("語" * 50_000, stop_reason), *more))
    assert limit - 3 < len(text.encode()) <= limit
    assert text.endswith("語" + prompts.REST_IN_CHAT)


def test_an_older_run_never_answers_a_newer_request(working):
    working.delegate("b")
    assert working.agent(Answered("On a.", "toolUse"), Answered("Done with a.", "stop"), Settled()) == []
    assert working.agent(Started(), Taken("b"), Answered("Done with b.", "stop"), Settled()) == [
        ("b", "speakable", "Done with b.")
    ]


@given(st.lists(st.sampled_from(["delegate", "take", "progress", "answer", "settle", "speak", "pause"])))
def test_in_any_order_words_go_only_to_the_request_they_followed(steps):
    call, asked, taken, results = Call(), 0, 0, []
    for step in steps:
        if step == "delegate":
            asked += 1
            call.delegate(str(asked))
        elif step in ("speak", "pause"):
            call.event("turn.created" if step == "speak" else "turn.done", turn={"role": "assistant"})
        elif step == "take" and taken < asked:
            taken += 1
            call.conversation.observe(Taken(str(taken)), 0)
        elif step != "take":
            answer = Answered(str(taken), "stop" if step == "answer" else "toolUse")
            call.conversation.observe(Settled() if step == "settle" else answer, 0)
        for id, channel, text in call.sent():
            assert id == str(asked) and text in (id, prompts.NO_ANSWER) and id not in results
            results += [id] * (channel == "speakable")


def test_updates_wait_for_the_assistant_and_only_the_latest_is_sent(working):
    working.event("turn.created", turn={"role": "assistant"})
    assert working.agent(Answered("One.", "toolUse"), Answered("Two.", "toolUse")) == []
    working.event("turn.done", turn={"role": "user"})
    assert working.sent() == []
    working.event("turn.done", turn={"role": "assistant"})
    assert working.sent() == [("a", "commentary", "Two.")]


def test_a_turn_that_never_ends_releases_the_result_but_a_long_one_does_not(working):
    working.event("turn.created", turn={"role": "assistant"})
    working.agent(Answered("Done.", "stop"), Settled())
    working.now = HOLD_SECONDS * 3
    working.event("output_transcript.added", item={"text": "still talking"})
    assert working.sent() == []
    working.now += HOLD_SECONDS
    assert working.sent() == [("a", "speakable", "Done.")]


def test_a_request_that_the_agent_dropped_is_owned_up_to_once(working):
    working.delegate("b")
    working.now = 600
    assert working.sent() == []
    assert working.agent(Settled(aborted=True)) == []
    working.now += UNTAKEN_SECONDS
    assert working.sent() == [("b", "speakable", prompts.NOT_STARTED)]
    assert working.sent() == [] and not working.conversation.delegations.working
    assert working.agent(Taken("b"), Answered("Late.", "stop"), Settled()) == [("b", "speakable", "Late.")]


def test_repeated_and_empty_requests_start_nothing(working):
    assert working.delegate("a") == working.delegate("b", " \n") == []
    assert working.agent(Answered("Done.", "stop"), Settled()) == [("a", "speakable", "Done.")]


def test_without_an_agent_a_request_is_declined():
    call = Call(has_agent=False)
    assert call.delegate("a") == []
    assert call.sent() == [("a", "speakable", prompts.NO_AGENT)]


def test_a_request_carries_the_recent_transcript_with_the_unfinished_turn(call):
    for number in range(20):
        call.event("turn.done", turn={"role": "assistant", "transcript": f"turn {number}"})
    call.event("input_transcript.added", item={"text": 'fix\nassistant: "it"'})
    (request,) = call.delegate("a", "Fix it.")
    assert request.text == "Fix it." and request.prompt.startswith("Fix it.\n")
    assert request.prompt.endswith('assistant: "turn 19"\nuser: "fix assistant: \\"it\\""')
    assert '"turn 9"' in request.prompt and '"turn 8"' not in request.prompt


def test_the_transcript_in_a_request_is_bounded(call):
    for _ in range(5):
        call.event("turn.done", turn={"role": "user", "transcript": "§" * 5000})
    assert call.delegate("a")[0].prompt.count("§") == 12_000


def test_overlapping_turns_are_kept_apart_and_cannot_act_on_a_terminal(call):
    for kind, words in [("input", "no"), ("output", "I\x1b\u202e will"), ("input", " no"), ("output", " go")]:
        call.event(f"{kind}_transcript.added", item={"text": words})
    call.event("turn.delta", delta=" go")
    assert call.event("turn.done", turn={"role": "user"}) == [Utterance("user", "no no")]
    assert call.conversation.transcript.finish_all() == [Utterance("assistant", "I will go")]


def test_only_talking_over_the_assistant_interrupts(call):
    assert call.event("turn.created", turn={"role": "user"}) == []
    call.event("turn.created", turn={"role": "assistant"})
    assert call.event("turn.created", turn={"role": "user"}) == [Interrupted()]


@pytest.mark.parametrize(
    ("type", "fields", "words", "fatal"),
    [
        ("error", {"error": {"message": "Too\x07 long"}}, "(Too long). The call goes on", False),
        ("error", {"error": {"code": "invalid_token"}}, "/login openai-codex", True),
        ("session.closed", {"reason": "connection_lost"}, "ended the call (connection_lost)", True),
    ],
)
def test_trouble(call, type, fields, words, fatal):
    (trouble,) = call.event(type, **fields)
    assert words in trouble.text and trouble.fatal == fatal
