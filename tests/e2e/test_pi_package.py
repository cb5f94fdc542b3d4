"""pitap as a pi package: `pi install`, `pi update` and `pi remove`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import pitap
from tests.standin.replies import GREETING
from tests.support import wait_until
from tests.support.client import MODEL
from tests.support.pi import PiSession
from tests.support.source import commit_all, copy_repository
from tests.support.world import PI, PITAP, REPOSITORY

pytestmark = pytest.mark.e2e

# pi takes no file: URL, so git is told to read this one from a folder.
URL = "https://git.example.test/someone/pitap"
PLAIN_PI = (PI, "--model", f"openai-codex/{MODEL}")


def path_without_pitap(world):
    """A PATH that has the tests' own Python and uv, but no pitap."""
    programs = world.root / "bin"
    programs.mkdir()
    (programs / "python3.14").symlink_to(PITAP.with_name("python").resolve())
    (programs / "uv").symlink_to(PITAP.with_name("uv"))
    others = [folder for folder in world.env["PATH"].split(os.pathsep) if not Path(folder, "pitap").exists()]
    return os.pathsep.join([str(programs), *others])


def fast_commands(pi):
    commands = pi.command("get_commands")["commands"]
    return [command["name"] for command in commands if command["name"].startswith("fast")]


def test_the_package_has_pitaps_version():
    assert json.loads((REPOSITORY / "package.json").read_text())["version"] == pitap.__version__


@pytest.mark.timeout(900)
def test_from_git_it_sets_up_its_own_pitap_and_follows_update_and_remove(world, standin, tmp_path, registry):
    source = copy_repository(tmp_path / "source")
    world.env["PATH"] = path_without_pitap(world)

    def manage(*arguments):
        scratch = {name: world.env[name] for name in ("PATH", "PITAP_HOME", "PI_CODING_AGENT_DIR")}
        git = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{source.as_uri()}.insteadOf"}
        environ = registry | scratch | git | {"GIT_CONFIG_VALUE_0": URL, "PI_OFFLINE": "1"}
        done = subprocess.run([PI, *arguments], env=environ, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    assert "pitap: installing into" in manage("install", URL)
    run = world.run(*PLAIN_PI, "--fast=true", "-p", "Hi")
    assert run.stdout.strip() == GREETING
    assert standin.turns[0].body["service_tier"] == "priority"
    assert b"openai_image" in standin.turns[0].content
    first = world.daemon()
    assert Path(first.cmdline()[0]).is_relative_to(world.agent_dir / "git")
    assert "pi remove" in world.pitap("uninstall").stdout

    version_file = source / "addons/pitap/__init__.py"
    version_file.write_text(version_file.read_text().replace(pitap.__version__, "99.0.0"))
    commit_all(source)
    # An offline pi skips `pi update`. Installing again fetches, cleans and sets up the clone in the same way.
    manage("install", URL)
    wait_until(lambda: not world.daemon())
    pi = PiSession(world.spawn(*PLAIN_PI, "--mode", "rpc"))
    assert pi.prompt("Hi").text == GREETING
    assert "99.0.0" in pi.command("bash", command="pitap --version")["output"]
    assert json.loads((world.pitap_home / "daemon.json").read_text())["version"] == "99.0.0"
    pi.close()

    manage("remove", URL)
    wait_until(lambda: not world.daemon())
    assert not list(world.agent_dir.rglob("pyvenv.cfg"))
    assert world.pi("Hi", direct=True).text == GREETING
    assert len(world.json("log")) == 2


def test_from_a_path_it_uses_the_pitap_on_path_and_loads_once(world, standin, tmp_path):
    source = copy_repository(tmp_path / "source")
    world.run(PI, "install", source)
    alone = PiSession(world.spawn(*PLAIN_PI, "--mode", "rpc"))
    world.pitap("tier", "fast")
    assert fast_commands(alone) == ["fast"]
    alone.command("new_session")
    alone.prompt("Hi")
    assert not (source / ".venv").exists()

    world.pitap("install")
    for pi in (PiSession(world.spawn(*PLAIN_PI, "--mode", "rpc")), world.pi_session()):
        assert fast_commands(pi) == ["fast"]
        pi.prompt("Hi")
    assert [turn["tier_sent"] for turn in world.turns(3)] == ["priority"] * 3


def test_pi_still_works_when_the_package_cannot_set_pitap_up(world, standin, tmp_path):
    source = copy_repository(tmp_path / "source")
    world.env["PATH"] = path_without_pitap(world)
    world.run(PI, "install", source)
    run = world.pi("Hi", direct=True, env={"UV_OFFLINE": "1"})
    assert run.text == GREETING
    assert "the installation failed" in run.stderr
    assert "does not go through pitap" in run.stderr
    assert not (source / ".venv.lock").is_symlink()
