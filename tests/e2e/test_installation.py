"""pitap outside the checkout, as a service, in a shell's completions, and removed again."""

import plistlib
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from pitap.store import service
from tests.support.source import copy_repository
from tests.support.world import REPOSITORY

pytestmark = pytest.mark.e2e

UV = Path(sys.executable).with_name("uv")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return copy_repository(tmp_path_factory.mktemp("source"))


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("installer", "form"), [("pip", "wheel"), ("pip", "git"), ("uv", "wheel"), ("uv", "git")]
)
def test_an_installed_pitap_runs_pi_with_the_bridge(
    world, standin, tmp_path, source, installer, form, registry
):
    def run(*command, **variables):
        subprocess.run([str(word) for word in command], env=registry | variables, cwd=tmp_path, check=True)

    requirement = f"git+{source.as_uri()}"
    if form == "wheel":
        run(UV, "build", "-q", "--wheel", "--python", sys.executable, "-o", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
        assert not [name for name in zipfile.ZipFile(requirement).namelist() if not name.startswith("pitap")]
    programs = tmp_path / "venv/bin"
    if installer == "pip":
        run(sys.executable, "-m", "venv", programs.parent)
        run(programs / "pip", "install", "-q", "--no-compile", requirement)
    else:
        folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(programs)}
        run(UV, "tool", "install", "-q", "--python", sys.executable, requirement, **folders)

    pitap = programs / "pitap"
    world.run(pitap, "tier", "fast")
    answer = world.run(pitap, "pi", "--model", "openai-codex/gpt-6.1-sol", "-p", "hi").stdout

    assert answer.strip() == "Hello from the stand-in."
    assert standin.turns[0].body["service_tier"] == "priority"
    assert b"openai_image" in standin.turns[0].content
    assert str(tmp_path) in world.daemon().cmdline()[0]
    assert "pitap[voice]" in world.run(pitap, "doctor").stdout


def test_the_systemd_unit_starts_the_daemon(world, standin):
    if sys.platform != "linux":
        pytest.skip("systemd")
    world.env["PITAP_HOME"] = str(odd_home := world.pitap_home / 'a "b" 100%')
    assert "systemctl --user" in world.pitap("service", "install").stdout
    unit = (world.home / ".config/systemd/user/pitap.service").read_text().replace("%%", "%")
    variables = dict(
        shlex.split(line)[0].split("=", 1) for line in re.findall("^Environment=(.*)", unit, re.M)
    )
    assert (variables["PITAP_HOME"], variables["HTTPS_PROXY"]) == (str(odd_home), standin.url)

    command = shlex.split(re.search("^ExecStart=(.*)", unit, re.M)[1])
    process = world.spawn(*command, env=dict.fromkeys(world.env) | variables | {"HOME": world.home})
    assert "listening" in process.stdout.readline()
    assert world.client().sse().completed


def test_a_proxy_password_is_not_written_into_a_service(world):
    said = world.pitap("service", "install", env={"HTTPS_PROXY": "http://me:planted@127.0.0.1:9"}).stdout
    assert "left out" in said
    assert "planted" not in Path(re.search(r"Wrote (.*)\. To", said)[1]).read_text()


def test_the_launchd_agent():
    agent = plistlib.loads(service.describe(["python", "serve"], {"PATH": "<&>"}, "darwin").content)
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == (
        ["python", "serve"],
        {"PATH": "<&>"},
    )


def test_completions(world):
    script = (
        'eval "$(pitap completions bash)"; COMP_WORDS=(pitap tier f); COMP_CWORD=2; _pitap_completion pitap'
    )
    assert world.run("bash", "-c", f'{script}; echo "${{COMPREPLY[@]}}"').stdout == "fast flex\n"
    assert all("_PITAP_COMPLETE" in world.pitap("completions", shell).stdout for shell in ("zsh", "fish"))


def test_the_documented_removal_leaves_nothing(world):
    del world.env["PITAP_HOME"]
    before = {path for path in world.home.rglob("*") if path.is_file()}
    try:
        for command in (["tier", "fast"], ["install"], ["service", "install"]):
            world.pitap(*command)
        world.client().sse()
        recipe = re.search(
            r"## Remove everything.*?```sh\n(.*?)```", (REPOSITORY / "docs/install.md").read_text(), re.S
        )
        world.run("sh", "-ec", recipe[1])
        assert {path for path in world.home.rglob("*") if path.is_file()} == before
    finally:
        world.pitap("stop")


def test_every_module_imports_without_what_windows_lacks(world):
    script = """
import importlib, os, pkgutil, signal, sys
import asyncio, click, httpx, mcp.server.stdio, mitmproxy.tools.web.master, portalocker, textual.app
import pitap
sys.modules.update(dict.fromkeys(["fcntl", "termios", "tty", "pty", "pwd", "grp", "resource"]))
del os.fork, os.killpg, os.getuid, os.O_NOFOLLOW, os.O_NONBLOCK
del signal.SIGKILL, signal.SIGHUP, signal.SIGWINCH
for module in pkgutil.walk_packages(pitap.__path__, "pitap."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""
    assert world.run(sys.executable, "-c", script).stderr == ""
