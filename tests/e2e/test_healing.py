"""The real pi, when the daemon dies, hangs, restarts or cannot start."""

import json
import shutil
import socket
import sys

import psutil
import pytest

from tests.standin import API_KEY, Gate, Reply, tool_call
from tests.support import wait_until
from tests.support.client import MODEL
from tests.support.daemons import kill, start_hanging, take_the_port
from tests.support.pi import PiSession
from tests.support.world import PI, PITAP

pytestmark = pytest.mark.e2e

OTHER_HOST = "models.example.test"


def notices(session):
    return " ".join(event.get("message", "") for event in session.events if event.get("method") == "notify")


def add_other_provider(world, standin):
    """Another company's service, as pi's models.json names one. The stand-in answers it with a 404."""
    standin.hosts.add(OTHER_HOST)
    provider = f"""{{"baseUrl": "https://{OTHER_HOST}/v1", "api": "openai-completions", "apiKey": "invented",
        "models": [{{"id": "other"}}]}}"""
    (world.agent_dir / "models.json").write_text(f'{{"providers": {{"elsewhere": {provider}}}}}')


def reaches_other_provider(session):
    before = session.command("get_state")["model"]
    session.command("set_model", provider="elsewhere", modelId="other")
    errors = session.prompt("Elsewhere").errors
    session.command("set_model", provider=before["provider"], modelId=before["id"])
    return len(errors) == 1 and "404" in errors[0]


def test_a_session_keeps_its_tier_and_its_websocket_whatever_becomes_of_the_daemon(world, standin):
    hang = start_hanging(world)
    session = world.pi_session()
    session.prompt("/fast")
    troubles = {
        "nothing": lambda: None,
        "suspended": lambda: world.daemon().suspend(),
        "hung": hang,
        "killed": lambda: kill(world),
        "stopped": lambda: world.pitap("stop"),
        "moved": lambda: world.pitap("config", "set", "proxy.port", _free_port()) and world.pitap("restart"),
        "renewed": lambda: (world.pitap_home / "certs/leaf.pem").unlink() or world.pitap("restart"),
    }
    for name, trouble in troubles.items():
        trouble()
        assert session.prompt(name).errors == [], name
    assert [(turn.prompt, turn.body["service_tier"]) for turn in standin.turns] == [
        (name, "priority") for name in troubles
    ]
    assert {turn["transport"] for turn in world.turns(len(troubles))} == {"websocket"}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_restart_slips_between_two_turns_of_a_task(world, standin):
    standin.reply(Reply("So far", gate := Gate(), tool_call("bash", {"command": "true"})), "Done.")
    session = world.pi_session()
    session.command("prompt", message="Work")
    gate.wait()
    first = world.daemon()
    restart = world.spawn(PITAP, "restart")
    assert "Waiting" in restart.stderr.readline()
    gate.release()
    session.wait_for("agent_settled")
    assert restart.wait(60) == 0
    assert world.daemon() != first
    assert len(standin.turns) == 2
    assert [(turn["outcome"], turn["transport"]) for turn in world.turns(2)] == [
        ("completed", "websocket")
    ] * 2


def test_an_answer_goes_on_when_the_daemon_is_suspended_in_its_middle(world, standin):
    standin.reply(Reply("So far", gate := Gate(), " and the rest"))
    session = world.pi_session(login=API_KEY)
    session.command("prompt", message="Hello")
    gate.wait()
    world.daemon().suspend()
    gate.release()
    session.wait_for("agent_settled")
    assert [turn["outcome"] for turn in world.turns(len(standin.turns))] == ["completed"]


def test_without_a_daemon_pi_goes_on_directly_until_a_stop_is_set(world, standin):
    add_other_provider(world, standin)
    world.pitap("tier", "fast")
    with take_the_port(world):
        session = world.pi_session()
        assert session.prompt("Direct").errors == []
        assert "does not go through pitap" in notices(session) and "is taken" in notices(session)

        world.settings(budget={"quota": {"stop": 1}})
        assert session.prompt("Held").stop_reason != "stop"
        assert "Nothing was sent" in notices(session)
        assert reaches_other_provider(session)
    assert session.prompt("Through pitap").errors == []
    assert [(turn.prompt, turn.body.get("service_tier")) for turn in standin.turns] == [
        ("Direct", None),
        ("Through pitap", "priority"),
    ]


def test_an_installed_pi_keeps_to_a_stop_when_its_python_is_gone(world, standin):
    add_other_provider(world, standin)
    world.pitap("install")
    loader = world.agent_dir / "extensions/pitap.ts"
    loader.write_text(loader.read_text().replace(json.dumps(sys.executable), '"/removed/python"'))
    direct = {"NODE_EXTRA_CA_CERTS": standin.ca_file}
    command = (PI, "--model", f"openai/{MODEL}", "--mode", "rpc")
    session = PiSession(world.spawn(*command, env=direct))
    assert session.prompt("No stop").errors == []

    project_settings = world.root / ".pi/pitap.toml"
    project_settings.parent.mkdir()
    project_settings.write_text("[Budget.dollars]\nSTOP = 1", encoding="utf-16")
    held = world.run(PI, "--model", f"openai/{MODEL}", "-p", "Held", env=direct, check=False)
    assert "Nothing was sent" in held.stderr
    project_settings.unlink()

    world.settings(budget={"dollars": {"stop": 1}})
    assert session.prompt("Held").stop_reason != "stop"
    assert "Nothing was sent" in notices(session)
    assert reaches_other_provider(session)
    assert [turn.prompt for turn in standin.turns] == ["No stop"]


def test_another_provider_starts_no_daemon(world, standin):
    add_other_provider(world, standin)
    session = world.pi_session()
    assert session.prompt("Hello").errors == []
    world.pitap("stop")
    assert reaches_other_provider(session)
    assert world.daemon() is None


def test_pi_starts_on_a_full_disk(world, standin):
    own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    world.pitap_home.mkdir()
    fill = 'mount -t tmpfs -o size=4k full "$PITAP_HOME" && head -c 4096 /dev/zero > "$PITAP_HOME/filler"'
    if not shutil.which("unshare") or world.run(*own_mounts, fill, check=False).returncode:
        pytest.skip("no mount namespace")
    trusting = {"NODE_EXTRA_CA_CERTS": standin.ca_file}
    result = world.run(*own_mounts, f"{fill} && pitap pi --model openai/{MODEL} -p Hello", env=trusting)
    assert "does not go through pitap" in result.stderr and "No space left" in result.stderr
    assert [turn.prompt for turn in standin.turns] == ["Hello"]


def test_a_daemon_that_starts_beside_pi_is_not_its_child(world):
    world.start()
    world.pitap("stop")
    session = world.pi_session()
    assert session.prompt("Hello").errors == []
    assert wait_until(world.daemon) not in psutil.Process(session.process.pid).children(recursive=True)
    assert len(world.turns(1)) == 1
