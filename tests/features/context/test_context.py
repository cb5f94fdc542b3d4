"""`pitap context`, `diff` and `last --answer` on real traffic."""

import stat

import pytest

from tests.standin import API_KEY, Gate, Reply, Status, Usage, reasoning, tool_call
from tests.support.transcripts import said

pytestmark = pytest.mark.e2e

KEY = "sk-proj-" + "Zq7" * 16


@pytest.mark.parametrize("transport", ["sse", "websocket-cached"])
def test_real_pi_dumping_a_log(world, standin, transport):
    (world.project / "AGENTS.md").write_text("Always run the tests.\n" * 40)
    (world.project / "server.log").write_text("ERROR connection refused by upstream\n" * 1300)
    skill = world.project / "deploy/SKILL.md"
    skill.parent.mkdir()
    skill.write_text("---\nname: deploy\ndescription: Ship it\n---\nRun make.\n")
    for number in range(4):
        tokens = 3000 + 12_050 * number
        usage = Usage(input=tokens, cached=max(0, tokens - 12_050), output=50, reasoning=30)
        step = tool_call("bash", {"command": "cat server.log"}) if number < 3 else "It is the upstream."
        standin.reply(Reply(reasoning("Look at the log"), step, usage=usage))
    world.pi("--skill", skill, "Why is it down?", transport=transport)

    found = world.json("context")
    entries = {entry["name"]: entry for entry in reversed(found["entries"])}
    assert found["tokens"] == 39_150
    assert (
        found["entries"][0].items() >= {"name": "bash: cat server.log", "count": 3, "tokens": 36_000}.items()
    )
    assert entries[str(world.project / "AGENTS.md")]["category"] == "project_files"
    assert entries["deploy"]["category"] == "skills"
    assert entries["reasoning"]["tokens"] == 90
    assert "openai_image" in [entry["name"] for entry in found["unused_tools"]]
    text = world.pitap("context").stdout
    assert "bash: cat server.log is there 3 times" in text

    diff = world.json("diff")
    assert (diff["summary"], diff["cache_break"]) == (["3 items were added at the end."], None)
    assert len(world.json("diff", found["turn"] - 3, found["turn"])["edits"]) == 9
    assert world.json("last", "--answer")[0]["answer"][-1]["text"] == "It is the upstream."
    assert world.json("status")["faults"] == {}


def test_the_slash_command_shows_its_own_session(world, standin):
    standin.reply(Reply("Hello there.", usage=Usage(input=3210)))
    pi = world.pi_terminal()
    pi.wait_for("gpt-6.2-sol")
    pi.submit("hi")
    pi.wait_for("Hello there.")
    world.client().sse()
    pi.submit("/openai-context")
    assert "3,210 tokens in turn" in pi.wait_for("Never called")


def test_sessions_outlive_the_daemon_only_when_recorded(world, standin):
    forgotten = world.client(API_KEY)
    forgotten.sse("A passing thought")
    world.pitap("stop")
    assert "history.record" in world.pitap("context", check=False).stderr
    assert not (world.pitap_home / "recordings").exists()

    world.pitap("config", "set", "history.record", "true")
    world.start()
    recorded = world.client(API_KEY)
    history = [said("user", f"Deploy with {KEY}")]
    standin.reply(*[Reply("ok", usage=Usage(input=5000)) for _ in range(2)])
    recorded.sse(input=history)
    world.pitap("stop")
    (file,) = (world.pitap_home / "recordings").iterdir()
    assert (stat.S_IMODE(file.stat().st_mode), stat.S_IMODE(file.parent.stat().st_mode)) == (0o600, 0o700)
    assert b"Zq7" not in file.read_bytes()
    assert world.json("context")["entries"][0]["name"] == "user: Deploy with [redacted]"

    world.start()
    world.client(API_KEY, session=recorded.session).sse(input=[*history, said("user", "Again")])
    assert world.json("diff")["summary"] == ["1 item was added at the end."]
    assert world.json("why")["findings"][0]["cause"] == "prefix_unchanged"
    assert "not kept" in world.pitap("diff", "--session", forgotten.session, check=False).stderr
    assert world.pitap("diff", 1, 2, check=False).returncode == 2


def test_beyond_the_memory_limit_texts_go_and_the_figures_stay(world, standin):
    world.settings(history={"payload_megabytes": 1})
    client = world.client(API_KEY)
    history = [said("user", f"{number} " + "word " * 60_000) for number in range(4)]
    client.sse(input=history)
    client.sse(input=history[1:])
    assert len(world.json("context")["entries"]) >= 3
    assert "dropped to stay within" in world.pitap("diff").stdout

    world.pitap("config", "set", "history.record", "true")
    recorded = world.client(API_KEY)
    recorded.sse(input=history)
    recorded.sse(input=history[1:])
    assert "-0 word word" in world.pitap("diff").stdout


def test_with_no_payloads_kept_no_words_are_and_why_still_works(world, standin):
    world.settings(history={"payloads": 0})
    standin.reply(*[Reply("ok", usage=Usage(input=5000)) for _ in range(2)])
    client = world.client(API_KEY)
    client.sse(input=[said("user", "private one")])
    client.sse(input=[said("user", "private two")])
    assert world.json("why")["findings"][0]["cause"] == "history"
    assert not any(
        "private" in world.pitap(command, "--json").stdout for command in ("context", "diff", "why")
    )


def test_last_shows_an_answer_so_far_and_a_failure_as_plain_text(world, standin):
    gate = Gate()
    standin.reply(
        Status.error(400, "Bad \x1b[2J field", code="invalid_prompt"), Reply("So far.", gate, "The rest.")
    )
    failing = world.client(API_KEY)
    failing.sse()
    with world.client(API_KEY).stream() as stream:
        gate.wait()
        assert "Bad [2J field" in world.pitap("last", "--answer", "--session", failing.session).stdout
        assert [part["text"] for part in world.json("last", "--answer")[0]["answer"]] == ["So far."]
        gate.release()
        stream.read()
