import json
import tomllib

import pytest

pytestmark = pytest.mark.e2e

BETTER = "extensions/pi-better-openai.json"
ITS_SEARCH = {"mode": "live", "model": "gpt-5.6-luna", "effort": "max", "max_output_tokens": 4096}


def write(home, name, content, **options):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(
        content if isinstance(content, str) else json.dumps(content, indent=2), **options
    )


def stored(path):
    return tomllib.loads(path.read_text())


@pytest.fixture
def five(world):
    better = {
        "serviceTier": "fast",
        "desiredActive": True,
        "supportedModels": ["openai/gpt-5.5"],
        "usage": {"refreshIntervalMs": 120_000, "autoRedeemBankedResets": False, "showResetTimes": True},
        "footer": {"mode": "replace"},
        "live": {"voice": "sol"},
        "pets": {"enabled": True, "slug": "pebble", "sizeCells": 99},
    }
    write(world.agent_dir, BETTER, better, encoding="utf-8-sig", newline="\r\n")
    write(
        world.agent_dir,
        "99extensions.json",
        {"codex-api": {"askEnabled": True}, "ssh": {"password": "hunter2"}},
    )
    write(world.agent_dir, "voice.json", {"muteKey": "F9", "voice": "cove"})
    write(world.agent_dir, "extensions/pi-codex-minimal-tools/config.json", {"imageGeneration": False})
    write(world.agent_dir, "keybindings.json", {"pi-gpt-fast-mode": ["alt+f", "enter"]})
    world.pi_settings(**{"pi-tps-status": {"showTTFT": False}})


def test_all_five_are_imported_once_and_left_untouched(world, five):
    def theirs():
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns) for path in world.agent_dir.rglob("*.json")
        }

    before = theirs()
    assert "`pitap config import`" in world.pitap("status").stdout
    shown = " ".join(world.pitap("config", "import", "--yes").stdout.split())
    assert 'take serviceTier → tier = "fast" May raise spending. Fast costs' in shown
    assert "leave supportedModels: the model catalog decides" in shown
    assert "hunter2" not in shown
    assert stored(world.pitap_home / "settings.toml") == {
        "tier": "fast",
        "usage": {"poll_seconds": 120},
        "resets": {"auto_redeem": "off"},
        "footer": {"mode": "full", "tps": {"ttft": False}},
        "pets": {"enabled": True, "slug": "pebble", "size": 16},
        "search": ITS_SEARCH,
        "ask": {"enabled": True},
        "voice": {"key": "f9", "voice": "cove"},
        "image": {"enabled": False},
        "pi": {"fast_keys": ["alt+f"]},
    }
    assert theirs() == before
    assert world.pitap("config", "import").stdout.endswith("Nothing to import.\n")
    assert "config import" not in world.pitap("status").stdout


def test_nothing_is_written_without_a_yes(world, five):
    planned = world.json("config", "import", "--dry-run")
    assert [item["setting"] for item in planned["items"] if item["cost"]] == [
        "tier",
        "search.effort",
        "ask.enabled",
    ]
    assert world.pitap("config", "import", check=False).returncode == 2
    terminal = world.terminal("pitap", "config", "import", rows=60)
    terminal.wait_for("Import 17 settings? Spending may rise through tier, search.effort, ask.enabled.")
    terminal.press("Enter")
    assert terminal.wait_for_exit() == 1
    assert not (world.pitap_home / "settings.toml").exists()


def test_a_project_can_lower_spending_but_not_raise_it(world):
    world.start()
    elsewhere = world.home / "other-agent"
    write(elsewhere, BETTER, {"desiredActive": True})
    project = {"active": False, "decisions": {"enabled": True}, "footer": {"mode": "off"}}
    write(world.project / ".pi", BETTER, project)
    items = world.json("config", "import", "--yes", env={"PI_CODING_AGENT_DIR": elsewhere})["items"]
    assert [item["key"] for item in items if item["verdict"] == "leave"] == ["decisions.enabled"]
    assert stored(world.pitap_home / "settings.toml") == {"tier": "fast", "search": ITS_SEARCH}
    assert stored(world.project / ".pi/pitap.toml") == {"tier": "off", "footer": {"mode": "off"}}


def test_a_broken_file_is_named_and_the_rest_imported(world):
    write(world.agent_dir, BETTER, '{\n"serviceTier": "fast",\n}')
    assert "None of" not in world.pitap("config", "import", "--dry-run", check=False).stdout
    write(world.agent_dir, "voice.json", {"voice": "cove"})
    result = world.pitap("config", "import", "--yes", check=False, env={"COLUMNS": "500"})
    assert result.returncode == 1
    assert f"{world.agent_dir / BETTER} is not valid JSON" in result.stdout
    assert stored(world.pitap_home / "settings.toml") == {"voice": {"voice": "cove"}}


def test_status_warns_of_a_loaded_extension(world):
    assert world.json("status")["extensions"] == {"importable": [], "loaded": []}
    world.pi_settings(packages=["npm:@kyaulabs/pi-widgets"])
    assert "`pi remove npm:@kyaulabs/pi-widgets`" in world.pitap("status", env={"COLUMNS": "500"}).stdout


def test_profiles_and_endpoint_rules(world):
    rule = {
        "provider": "openai",
        "baseUrl": "https://api.openai.com/v1/",
        "webSearch": ["hosted"],
        "compaction": 1,
    }
    write(world.agent_dir, "extensions/pi-codex-minimal-tools/config.json", {"endpoint_config": [rule]})
    models = [
        {"id": f"openai/gpt-{version}", "tools": {"viewImage": True}, "compaction": "pi"}
        for version in (5.5, 6)
    ]
    write(world.agent_dir, "extensions/pi-codex-minimal-tools/models.json", {"version": 1, "models": models})
    world.pitap("config", "import", "--yes")
    profile = {"view_image": True, "compaction": False}
    assert stored(world.pitap_home / "settings.toml")["native"] == {
        "endpoints": [
            {
                "provider": "openai",
                "base_url": "https://api.openai.com/v1",
                "web_search": ["hosted"],
                "compaction": [],
            }
        ],
        "profiles": {"openai/gpt-5.5": profile, "openai/gpt-6": profile},
    }
    assert {item["verdict"] for item in world.json("config", "import")["items"]} == {"same"}
