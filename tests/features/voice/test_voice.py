"""Real WebRTC calls on loopback, through a virtual sound card, in the real pi and the real panel."""

import json
import re

import numpy as np
import pytest

from tests.standin import Gate, Reply, Status, tool_call
from tests.standin.endpoints.voice import CHALLENGE, Calls, Dictations
from tests.standin.far_end import pitch, tone
from tests.standin.soundcard import MICROPHONE_HERTZ
from tests.support import wait_until
from tests.support.voice import answered, card, equip, media_processes  # noqa: F401
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e

CTRL_SHIFT_L = "\x1b[108;6u"
# Past the shortest recording that is sent.
A_SECOND_IN = re.compile(r"recording 0:(?!00)")


@pytest.fixture(autouse=True)
def equipped(world, card):  # noqa: F811
    equip(world, card)
    world.card = card


def start_pi(world):
    before = len(world.json("voice", "status")["sessions"])
    pi = world.pi_terminal()
    wait_until(lambda: len(world.json("voice", "status")["sessions"]) > before, pi.screen, interval=0.3)
    return pi


def type_command(pi, line):
    # Pasted, since typing opens a list of completions that would take the Enter.
    pi.submit(f"\x1b[200~{line}\x1b[201~")


def hears_microphone(far):
    return pitch(far.last_heard(0.2)) == MICROPHONE_HERTZ


def session_entries(world):
    (file,) = world.agent_dir.glob("sessions/**/*.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_a_call_in_pi_carries_sound_both_ways_and_a_request_there_and_back(world, standin):
    pi = start_pi(world)
    assert not standin.seen("/realtime/calls") and not media_processes(world.daemon())
    type_command(pi, "/live")
    far = answered(standin)
    pi.wait_for("voice ● listening")
    wait_until(lambda: hears_microphone(far))

    far.play(tone(1000, 60))
    pi.wait_for("voice ● speaking")
    wait_until(lambda: pitch(np.frombuffer(world.card.record_speaker(0.2), np.int16)) == 1000)
    far.mouth.blocks.clear()

    pi.press("C-x")
    pi.wait_for("voice ● muted")
    start = far.blocks_heard
    wait_until(lambda: far.blocks_heard > start + 50 and np.abs(far.last_heard(0.5)).max() <= 2)
    pi.press("C-x")
    wait_until(lambda: hears_microphone(far))

    result = "It holds one file. " + "é" * 400
    standin.reply(
        Reply("Looking now.", tool_call("bash", {"command": "echo tool-output"})),
        Reply(gate := Gate(), result),
    )
    far.turn("assistant", "How can I help?")
    far.begin_turn("user", "What is in here")
    pi.wait_for("you › What is in here")
    far.delegate("item_1", "List the project's files.")
    far.end_turn("user", "What is in here?")
    wait_until(lambda: far.appended("item_1", "commentary") == "Looking now.")
    pi.wait_for("voice ● working")
    gate.release()
    wait_until(lambda: far.appended("item_1", "speakable") == result)
    assert standin.turns[0].prompt.startswith("List the project's files.")
    assert 'assistant: "How can I help?"\nuser: "What is in here"' in standin.turns[0].prompt
    assert len(standin.turns) == 2 and "tool-output" not in json.dumps(far.messages)

    far.begin_turn("assistant", "There is one")
    pi.wait_for("pi › There is one")
    pi.type(CTRL_SHIFT_L)
    pi.wait_for("voice ●", gone=True)
    assert far.messages[-1] == {"type": "session.close"} and not far.rejected
    assert world.card.open_microphones() == 0 and not media_processes(world.daemon())
    notes = [entry["data"] for entry in session_entries(world) if entry.get("customType") == "pitap-note"]
    assert [note.rpartition("\x1b[0m")[2] for note in notes] == [
        "How can I help?",
        "List the project's files.",
        "What is in here?",
        "There is one",
    ]

    (request,) = standin.seen("/realtime/calls")
    assert request.headers["User-Agent"].startswith("pitap/") and request.headers["originator"] == "pi"
    password = re.search(r"ice-pwd:(\S+)", request.body["sdp"])[1]
    for file in filter(lambda path: path.is_file(), world.pitap_home.rglob("*")):
        assert not any(
            secret.encode() in file.read_bytes() for secret in (password, request.token, "in here")
        )
    libraries = " ".join(mapped.path for mapped in world.daemon().memory_maps())
    assert not re.search("numpy|portaudio|pylibsrtp|libavcodec", libraries)


def test_steering_failing_aborting_and_hanging_up_in_mid_work(world, standin):
    pi = start_pi(world)
    type_command(pi, "/voice on")
    far = answered(standin)

    standin.reply(Reply(first := Gate(), "Answer to the first."), "Answer to the second.")
    far.delegate("first", "Do one thing.")
    first.wait()
    far.delegate("second", "No, do another.")
    far.begin_turn("assistant", "Switching.")
    pi.wait_for("task › No, do another.")
    first.release()
    pi.wait_for("Answer to the second.")
    pi.wait_for("voice ● listening")
    far.end_turn("assistant", "Switching.")
    wait_until(lambda: far.appended("second", "speakable") == "Answer to the second.")
    assert len(far.messages) == 1 and not far.interruptions

    standin.reply(Status.error(400, "The prompt is unwelcome."))
    far.delegate("failing", "Try this.")
    said = wait_until(lambda: far.appended("failing", "speakable"))
    assert "failed" in said and "The prompt is unwelcome." in said

    standin.reply(Reply(held := Gate(), "Never seen."))
    far.delegate("aborted", "Take your time.")
    held.wait()
    pi.press("Escape")
    assert "stopped before it finished" in wait_until(lambda: far.appended("aborted", "speakable"))

    standin.reply(Reply(last := Gate(), "Finished after the call."))
    far.delegate("last", "One more.")
    last.wait()
    type_command(pi, "/voice off")
    pi.wait_for("Voice is off.")
    last.release()
    pi.wait_for("Finished after the call.")


def test_blocked_udp_falls_back_to_dictation_which_keeps_a_refused_recording(world, standin):
    equip(world, world.card, media_timeout_seconds=1)
    standin.state(Calls).block_udp = True
    standin.fail("/transcribe", CHALLENGE)
    pi = start_pi(world)
    type_command(pi, "/voice key F9")
    pi.wait_for("The voice key is f9.")
    type_command(pi, "/live")
    # Sooner than the minute after which aiortc would give up by itself.
    pi.wait_for("dictation ● ready", timeout=45)
    pi.wait_for("UDP port 3478")
    pi.wait_for("30 days")
    assert world.card.open_microphones() == 0

    pi.press("F9")
    pi.wait_for(A_SECOND_IN)
    pi.press("F9")
    pi.wait_for("dictation ● unsent")
    pi.wait_for("Cloudflare")
    assert world.card.open_microphones() == 0 and len(standin.seen("/transcribe")) == 1
    pi.press("F9")
    pi.wait_for("Rename the module.")
    refused, sent = (request.parts()["file"].get_content() for request in standin.seen("/transcribe"))
    assert refused == sent and not standin.turns
    pi.press("Enter")
    wait_until(lambda: standin.turns and standin.turns[0].prompt == "Rename the module.")


def test_the_panel_takes_the_call_over_and_works_in_the_pi_it_is_given(world, standin):
    first, second = start_pi(world), start_pi(world)
    type_command(first, "/voice voice Cove")
    first.wait_for("uses the voice cove")
    type_command(first, "/live")
    earlier = answered(standin)

    panel = world.terminal(PITAP, "voice", "--voice", "maple")
    listed = panel.wait_for("Which pi should do the work?")
    second_id = max(session["id"] for session in world.json("voice", "status")["sessions"])
    panel.submit(re.search(rf"(\d)  project · {second_id[:13]}", listed)[1])
    far = answered(standin, 2)
    first.wait_for("Voice moved to project")
    wait_until(lambda: earlier.closed)
    assert world.card.open_microphones() == 1
    voices = [call.body["session"]["audio"]["output"]["voice"] for call in standin.seen("/realtime/calls")]
    assert voices == ["cove", "maple"]

    far.turn("user", "Say hello.")
    far.delegate("item_1", "Say hello.")
    wait_until(lambda: far.appended("item_1", "speakable") == "Hello from the stand-in.")
    panel.wait_for("you › Say hello.")
    second.wait_for("Hello from the stand-in.")
    second.wait_for("voice ● listening")

    type_command(second, "/new")
    assert panel.wait_for_exit() == 0
    panel.wait_for("Voice ended with its pi session.")
    assert world.card.open_microphones() == 0


def test_the_panel_alone_is_conversation_only(world, standin):
    panel = world.terminal(PITAP, "voice")
    far = answered(standin)
    panel.wait_for("no pi session attached")
    panel.wait_for(re.compile("mic ▁*█"))
    far.turn("assistant", "[bold]Hello\x1b]0;title\x07 there.")
    panel.wait_for("pi › [bold]Hello]0;title there.")
    far.delegate("item_1", "Delete everything.")
    assert "not attached" in wait_until(lambda: far.appended("item_1", "speakable"))
    panel.press("Space")
    panel.wait_for("voice ● muted")
    assert world.pitap("voice", "mute").stdout == "The microphone is on.\n"
    panel.press("Escape")
    assert panel.wait_for_exit() == 0
    assert far.messages[-1] == {"type": "session.close"} and world.card.open_microphones() == 0


@pytest.mark.parametrize("victim", ["panel", "daemon"])
def test_the_microphone_closes_when_whoever_holds_it_dies(world, standin, victim):
    panel = world.terminal(PITAP, "voice")
    answered(standin)
    assert world.card.open_microphones() == 1
    panel.close() if victim == "panel" else world.daemon().kill()
    wait_until(lambda: world.card.open_microphones() == 0)


def test_dictating_to_standard_output(world, standin):
    terminal = world.terminal("sh", "-c", f"{PITAP} dictate > said.txt")
    terminal.wait_for(A_SECOND_IN)
    terminal.wait_for("30 days")
    terminal.press("Enter")
    assert terminal.wait_for_exit() == 0
    assert (world.project / "said.txt").read_text() == "Rename the module.\n"
    (recording,) = standin.state(Dictations).recordings
    # `pitch` counts in 48 kHz, and the recording is in 16.
    assert pitch(np.frombuffer(recording, np.int16)[-8000:]) == 3 * MICROPHONE_HERTZ


def test_live_takes_space_and_escape_only_where_pi_can_spare_them(world, standin):
    pi = start_pi(world)
    type_command(pi, "/live")
    far = answered(standin)
    pi.wait_for("voice ● listening")
    pi.press("Space")
    pi.wait_for("voice ● muted")

    standin.reply(Reply(gate := Gate(), "Never seen."))
    pi.submit("two words")
    gate.wait()
    assert standin.turns[0].prompt == "two words"
    pi.press("Escape")
    pi.wait_for("Working", gone=True)
    type_command(pi, "/openai-settings")
    pi.wait_for("pitap settings")
    pi.press("Escape")
    assert "voice ● muted" in pi.wait_for("pitap settings", gone=True)

    pi.press("Escape")
    pi.wait_for("voice ●", gone=True)
    assert far.messages[-1] == {"type": "session.close"}
