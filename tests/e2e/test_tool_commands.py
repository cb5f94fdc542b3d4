"""The tools' commands, with no daemon unless a test starts one."""

import json

import pytest

from tests.standin import Cut, Gate, Reply
from tests.standin.endpoints.decisions import TYPESAFE_KEY
from tests.standin.endpoints.images import Images, picture
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e

ASKED = json.dumps({"state": {}, "questions": {"ok": {"type": "bool", "instructions": "Is it?"}}})


def test_references_last_between_commands(world):
    assert "turn0search0" in world.pitap("search", "river", "otters").stdout
    assert "Diet[0]" in world.pitap("search", "--mode", "live", "open", "turn0search0").stdout
    assert world.json("search", "click", "turn1view0", "0")["blocks"][0]["title"] == "What otters eat"
    assert not (world.pitap_home / "daemon.json").exists()
    world.start()
    assert (
        "L4: Otters live" in world.pitap("search", "find", "turn1view0", "beside", "rivers", "--text").stdout
    )
    failed = world.pitap("search", "open", "turn9search9", check=False)
    assert (failed.returncode, "Search again" in failed.stdout) == (1, True)


def test_each_subcommand_sends_its_family(world, standin):
    world.start()
    expected = {
        "web time --recency 7 --domain a.test": {
            "search_query": [{"q": "time", "recency": 7, "domains": ["a.test"]}]
        },
        "-- -v flag": {"search_query": [{"q": "-v flag"}]},
        "images otter": {"image_query": [{"q": "otter"}]},
        "screenshot turn0view0 2": {"screenshot": [{"ref_id": "turn0view0", "pageno": 2}]},
        "weather New York --days 2": {"weather": [{"location": "New York", "duration": 2}]},
        "finance btc --type crypto": {"finance": [{"ticker": "BTC", "type": "crypto"}]},
        "sports NFL schedule --team KC": {
            "sports": [{"tool": "sports", "fn": "schedule", "league": "nfl", "team": "KC"}]
        },
        "time +9 -05:30": {"time": [{"utc_offset": "+09:00"}, {"utc_offset": "-05:30"}]},
    }
    for words, commands in expected.items():
        world.pitap("search", *words.split(), check=False)
        assert standin.seen("/search")[-1].body["commands"] == commands | {"response_length": "short"}


def test_image_files(world, standin):
    (world.home / "ref.png").write_bytes(picture())
    target = world.home / "out.png"
    target.write_text("mine")
    arguments = ("image", "add", "a hat", "--ref", world.home / "ref.png", "-o", target)
    refused = world.pitap(*arguments, check=False)
    assert (refused.returncode, "--force" in refused.stderr, target.read_text()) == (2, True, "mine")
    assert world.pitap(*arguments, "--force").stdout.startswith(f"Edited {target.resolve()}\n")
    assert target.read_bytes() == standin.state(Images).file
    assert (
        world.pitap("image", "-", "--save", "none", input=b"\xef\xbb\xbfotter\r\n").stdout
        == target.read_bytes()
    )
    assert [request.body["prompt"] for request in standin.requests] == ["add a hat", "otter"]


@pytest.mark.parametrize("daemon", [False, True])
def test_image_shows_progress_then_a_preview(world, standin, daemon):
    if daemon:
        world.start()
    standin.fail("/generations", gate := Gate())
    terminal = world.terminal(PITAP, "image", "otter", "--size", "1024x1024")
    terminal.wait_for("Generating an image with gpt-image-2.6-flare · ")
    gate.release()
    assert terminal.wait_for_exit() == 0
    screen = terminal.wait_for("96x64 (requested 1024x1024)")
    assert "▀▀▀▀" in screen
    assert "Generating" not in screen


def test_ask_streams_piped_input_and_keeps_half_an_answer(world, standin):
    standin.reply(Reply("One\x1b[2J\n", gate := Gate(), "Two", Cut()))
    process = world.spawn(PITAP, "ask", "Review this")
    process.stdin.write("+ 日本語\n")
    process.stdin.close()
    assert process.stdout.readline() == "One[2J\n"
    gate.release()
    assert (process.stdout.read(), process.wait()) == ("\n\nTwo\n", 1)
    assert "broke before" in process.stderr.read()
    assert standin.turns[0].prompt == "Review this\n\n+ 日本語\n"


def test_ask_gives_up_on_a_silent_pipe_unless_told_to_wait(world, standin):
    patient = world.spawn(PITAP, "ask", "Review this", "-")
    forgotten = world.spawn(PITAP, "ask", "Why?")
    assert (forgotten.wait(50), "< /dev/null" in forgotten.stderr.read(), standin.requests) == (2, True, [])
    patient.communicate("late")
    assert [turn.prompt for turn in standin.turns] == ["Review this\n\nlate"]


def test_a_query_that_starts_like_a_command_is_not_sent_as_pages(world, standin):
    for query in ("open source licences", "find nearest station"):
        done = world.pitap("search", *query.split(), check=False)
        assert (done.returncode, "search web" in done.stderr, standin.requests) == (2, True, [])


def test_a_dash_sends_the_image_to_standard_output(world, standin):
    assert world.pitap("image", "otter", "-o", "-", input=b"").stdout == standin.state(Images).file
    assert not list(world.project.iterdir())


def test_an_image_is_kept_when_its_reader_has_gone(world, standin):
    standin.fail("/generations", gate := Gate())
    process = world.spawn(PITAP, "image", "otter", "-o", "-")
    process.stdout.close()
    gate.release()
    said = process.stderr.read()
    (kept,) = world.pitap_home.glob("rescued-images/*.png")
    assert (process.wait(), str(kept) in said, "Exception" in said) == (1, True, False)
    assert kept.read_bytes() == standin.state(Images).file


def test_stop_waits_for_an_image_that_is_paid_for(world, standin):
    world.start()
    standin.fail("/generations", gate := Gate())
    drawing = world.spawn(PITAP, "image", "otter", "-o", "otter.png")
    gate.wait()
    stopping = world.spawn(PITAP, "stop")
    assert "Waiting for an image" in stopping.stderr.readline()
    assert "nothing was sent" in world.pitap("image", "another", check=False).stderr
    assert world.client().sse().completed
    gate.release()
    assert (drawing.wait(), stopping.wait(), len(standin.seen("/generations"))) == (0, 0, 1)
    assert (world.project / "otter.png").read_bytes() == standin.state(Images).file


def test_decide_is_set_up_and_uses_the_callers_key(world):
    world.start()
    key = {"TYPESAFE_API_KEY": TYPESAFE_KEY}
    assert "typesafe/jev-latest" in world.pitap("decide", "models").stdout
    assert world.pitap("decide", "use", "nobody/model", check=False).returncode == 2
    assert world.json("decide", "use", "typesafe/jev-latest")["enabled"] is True
    assert world.json("decide", "off")["enabled"] is False
    assert world.json("decide", input=ASKED, env=key)["answers"] == {
        "ok": {"type": "bool", "probability": 0.8}
    }
    assert world.json("decide", input=ASKED, check=False)["status"] == "error"
    assert world.json("decide", "--model", "openai/gpt-6-luna", input=ASKED)["provider"] == "openai"


def test_a_budget_stops_ask_and_decide_without_a_daemon(world, standin):
    commands = [("ask", "-m", "gpt-6-sol"), ("decide", "-m", "openai/gpt-6-luna")]
    for command in commands:
        world.pitap(*command, input=ASKED)
    with (world.pitap_home / "settings.toml").open("a") as settings:
        settings.write("budget = {quota.stop = 70, dollars.stop = 0.000001}\n")
    for command in commands:
        stopped = world.pitap(*command, input=ASKED, check=False)
        assert (stopped.returncode, "budget" in stopped.stdout + stopped.stderr) == (1, True)
    assert len(standin.requests) == 2


@pytest.mark.parametrize(
    ("command", "piped", "cause"),
    [
        ("ask", b"", b"Give a question"),
        ("ask", b"\x89PNG", b"not UTF-8"),
        ("decide", b"{", b"not JSON"),
        ("decide", b"[]", b"JSON object"),
    ],
)
def test_bad_input_is_wrong_usage(world, standin, command, piped, cause):
    done = world.pitap(command, input=piped, check=False)
    assert (done.returncode, cause in done.stderr, standin.requests) == (2, True, [])
