"""The bridge in the real pi, in the modes that have no terminal."""

import json
import os
import shlex
import sys

import pytest

from pitap.pi import launcher
from tests.standin import API_KEY, CODEX, Reply, Usage, tool_call
from tests.support import wait_until
from tests.support.world import PI

pytestmark = pytest.mark.e2e

PRINT_ENVIRONMENT = shlex.join([sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"])
CODEX_MODEL = ("--model", "openai-codex/gpt-6.2-sol")


def assert_own_variables(world, printed, **own):
    seen = json.loads(printed)
    names = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
    before = world.environment(own)
    assert {name: seen.get(name) for name in names} == {name: before.get(name) for name in names}
    assert {name for name in seen if name.startswith("PITAP_")} == {"PITAP_HOME", "PITAP_PARENT_SESSION"}
    daemon = json.loads((world.pitap_home / "daemon.json").read_text())
    assert daemon["token"] not in printed
    assert daemon["proxy_password"] not in printed


def test_commands_get_the_users_own_variables_and_nothing_is_drawn(world, standin):
    own = {"no_proxy": "intranet.test", "https_proxy": standin.url}
    pi = world.pi_session(env=own)
    standin.reply(Reply(tool_call("bash", {"command": PRINT_ENVIRONMENT})), "Done.")
    assert_own_variables(world, pi.prompt("Show them").tool_outputs[0], **own)

    pi.command("new_session")
    assert_own_variables(world, pi.command("bash", command=PRINT_ENVIRONMENT)["output"], **own)
    pi.prompt("pi itself still goes through the proxy")
    assert len(world.turns(3)) == 3
    assert not [event for event in pi.events if event["type"] == "extension_ui_request"]
    assert world.json("status")["faults"] == {}


def test_the_fast_flag_is_for_that_run_and_edits_none_of_pis_files(world, standin):
    world.pi("first, so that pi has written what it always writes")
    files = {path: path.read_bytes() for path in world.agent_dir.glob("*.json")}
    world.pi("--fast", "quickly")
    world.pi("--continue", "as usual")
    assert [turn.body.get("service_tier") for turn in standin.turns] == [None, "priority", None]
    assert {path: path.read_bytes() for path in world.agent_dir.glob("*.json")} == files
    assert not (world.agent_dir / "extensions").exists()


def test_fallback_models_are_added_and_pis_own_are_kept(world, standin):
    def models(**choices):
        listed = world.pi_session(**choices).command("get_available_models")["models"]
        return {(model["provider"], model["id"]): model for model in listed}

    own, with_pitap = models(direct=True), models()
    added = {("openai-codex", "gpt-daybreak-blue-latest"), ("openai-codex", "gpt-daybreak-red-latest")}
    assert with_pitap.keys() - own.keys() == added
    assert {key: with_pitap[key] for key in own} == own

    standin.catalog.add("gpt-daybreak-blue-latest")
    run = world.pi("hi", model="gpt-daybreak-blue-latest")
    assert (run.stop_reason, run.stderr) == ("stop", "")
    assert (standin.turns[0].login, standin.turns[0].body["model"]) == (CODEX, "gpt-daybreak-blue-latest")
    world.pitap("pi", "--continue", "-p", "again")
    assert standin.turns[1].body["model"] == "gpt-daybreak-blue-latest"


def test_install_wires_plain_pi_and_uninstall_undoes_it(world, standin):
    world.pitap("install")
    standin.reply(Reply(tool_call("bash", {"command": PRINT_ENVIRONMENT})), "Done.")
    printed = world.run(PI, *CODEX_MODEL, "--fast", "--mode", "json", "hi").stdout
    assert [turn["tier_sent"] for turn in world.turns(2)] == ["priority", "priority"]
    results = [json.loads(line) for line in printed.splitlines() if '"tool_execution_end"' in line]
    assert_own_variables(world, results[0]["result"]["content"][0]["text"])

    commands = [command["name"] for command in world.pi_session().command("get_commands")["commands"]]
    assert [name for name in commands if name.startswith("fast")] == ["fast"]

    assert "Removed" in world.pitap("uninstall").stdout
    assert not list((world.agent_dir / "extensions").iterdir())
    assert "not installed" in world.pitap("uninstall").stdout


def test_an_installed_pi_still_starts_when_pitap_is_broken_or_gone(world, standin):
    world.pitap("install")
    loader = world.agent_dir / "extensions/pitap.ts"
    world.pitap_home.mkdir(exist_ok=True)
    (world.pitap_home / "settings.toml").write_text("tier = [")
    run = world.pi("hi", direct=True)
    assert run.stop_reason == "stop"
    assert "does not go through pitap" in run.stderr and "settings.toml" in run.stderr
    loader.write_text(loader.read_text().replace(str(launcher.BRIDGE), str(world.root / "gone.ts")))
    run = world.pi("hi", direct=True)
    assert (run.stop_reason, "pitap has moved" in run.stderr) == ("stop", True)


def test_a_file_that_pitap_did_not_write_is_left_alone(world):
    foreign = world.agent_dir / "extensions/pitap.ts"
    foreign.parent.mkdir()
    foreign.write_text("// mine")
    for command in ("install", "uninstall"):
        result = world.pitap(command, check=False)
        assert (result.returncode, foreign.read_text()) == (1, "// mine")
        assert "did not write" in result.stderr


def test_pis_own_subcommands_need_no_daemon(world):
    checked = world.pitap("pi", "auth", "check", "--provider", "openai-codex", "--json")
    assert json.loads(checked.stdout)["provider"] == "openai-codex"
    assert not (world.pitap_home / "daemon.json").exists()
    assert not launcher.starts_session(["--agent-dir", "elsewhere", "install", "npm:x"])
    assert launcher.starts_session(["-p", "install"])


def test_another_extension_keeps_its_names_and_its_provider_settings(world, standin):
    old = world.project / "old.ts"
    old.write_text(
        """export default (pi) => {
          pi.registerProvider("openai-codex", { headers: { "x-from-old": "kept" } });
          pi.registerFlag("fast", { type: "boolean" });
          pi.registerCommand("fast", { handler: async () => {} });
          pi.registerTool({ name: "openai_image", label: "Old", description: "Old",
            parameters: { type: "object", properties: {} }, execute: async () => ({ content: [] }) });
        };"""
    )
    assert world.pi("-e", old, "hi").stop_reason == "stop"
    assert standin.turns[0].headers["x-from-old"] == "kept"


def test_a_session_is_listed_while_its_pi_runs(world):
    pi = world.pi_session(login=API_KEY)
    identity = pi.session_id
    (session,) = world.json("status")["sessions"]
    assert (session["session"], session["model"], session["login"]) == (identity, "gpt-6.2-sol", "api_key")
    assert (session["project"], session["attached"]) == (str(world.project), True)
    pi.close()
    wait_until(lambda: not world.json("status")["sessions"][0]["attached"])


def test_a_summary_is_priced_at_the_injected_tier_too(world, standin):
    world.pi_settings(compaction={"keepRecentTokens": 1})
    standin.responder = lambda turn: Reply("Hi.", usage=Usage(input=10_000, output=0))
    pi = world.pi_session("--fast", model="gpt-6-astra")
    pi.prompt("one")
    pi.prompt("two")
    pi.command("compact")
    assert {turn.body["service_tier"] for turn in standin.turns[2:]} == {"priority"}
    assert pi.command("get_session_stats")["cost"] == pytest.approx(0.2 * len(standin.turns))


def test_pis_proxy_setting_stands_in_for_the_variable(inside, standin):
    inside.pi_settings(httpProxy=f"{standin.url}/")
    launcher.adopt_proxy_setting()
    assert os.environ.pop("HTTPS_PROXY") == standin.url
    launcher.adopt_proxy_setting()
    assert os.environ["HTTPS_PROXY"] == f"{standin.url}/"


@pytest.mark.parametrize("start", ["process.execPath, [process.argv[1], ...args]", '"pi", args'])
def test_a_sub_agent_goes_through_pitap_and_shields_its_own_commands(world, standin, start):
    extension = world.project / "delegate.ts"
    extension.write_text(
        f"""import {{ spawn }} from "node:child_process";
        const args = {json.dumps([*CODEX_MODEL, "--tools", "bash", "--mode", "json", "-p", "Look"])};
        export default (pi) => pi.registerCommand("delegate", {{
          handler: () => new Promise((done) => spawn({start}, {{ stdio: "ignore" }}).on("exit", done)),
        }});"""
    )
    world.pitap("tier", "fast")
    pi = world.pi_session("-e", extension)
    standin.reply(Reply(tool_call("bash", {"command": PRINT_ENVIRONMENT})), "Done.")
    pi.prompt("/delegate")
    assert [turn["tier_sent"] for turn in world.turns(2)] == ["priority", "priority"]
    assert_own_variables(world, standin.turns[1].full_input[-1]["output"])
    assert "apply_patch" not in json.dumps(standin.turns[0].body)
