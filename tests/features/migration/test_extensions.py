import json

import pytest

from pitap.features.migration.extensions import loaded_among, still_loaded

WIDGETS = "npm:@kyaulabs/pi-widgets"


@pytest.mark.parametrize(
    ("settings", "loaded"),
    [
        ({"packages": ["npm:@monotykamary/pi-better-openai@0.1.28"]}, ["pi-better-openai"]),
        ({"packages": ["git:github.com/monotykamary/pi-better-openai.git@v1"]}, ["pi-better-openai"]),
        (
            {"packages": ["npm:@99percentpeople/pi-codex-api", "../src/pi-voice/"]},
            ["pi-codex-api", "pi-voice"],
        ),
        ({"packages": ["npm:@oai404iao/pi-codex-imagegen"]}, ["pi-codex-minimal-tools"]),
        ({"packages": ["npm:pi-voice", "npm:pi-better-openai-theme", "./pi-widgets-two", 7, {}]}, []),
        ({"packages": [{"source": WIDGETS, "extensions": ["extensions/tps.ts"]}]}, ["pi-widgets"]),
        ({"packages": [{"source": WIDGETS, "extensions": ["-extensions/tps.ts"]}]}, ["pi-widgets"]),
        ({"packages": [{"source": WIDGETS, "extensions": []}]}, []),
        ({"packages": [{"source": "npm:pi-better-openai", "extensions": ["-index.ts"]}]}, []),
        ({"extensions": ["~/src/pi-voice/index.ts", "-builtin:mcp"]}, ["pi-voice"]),
        ({"extensions": ["!pi-voice"], "packages": "none"}, []),
        ([], []),
    ],
)
def test_what_pi_would_load(tmp_path, settings, loaded):
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    assert [each.extension for each in still_loaded(tmp_path, None)] == loaded


def test_a_copied_extension_counts_but_a_folder_of_settings_does_not(tmp_path):
    for name in ("pi-codex-minimal-tools/config.json", "pi-voice/index.ts"):
        (tmp_path / "extensions" / name).parent.mkdir(parents=True)
        (tmp_path / "extensions" / name).touch()
    assert [each.extension for each in still_loaded(tmp_path, None)] == ["pi-voice"]


def test_the_remedy_fits_a_project_and_shows_no_password(tmp_path):
    (tmp_path / ".pi").mkdir()
    packages = [WIDGETS, "https://me:hunter2@example.com/me/pi-voice"]
    (tmp_path / ".pi/settings.json").write_text(json.dumps({"packages": packages}))
    widgets, voice = still_loaded(tmp_path / "agent", tmp_path)
    assert widgets.remedy == f"Run `pi remove -l {WIDGETS}`."
    assert "hunter2" not in voice.warning


def test_a_running_pis_files_are_known_by_package_or_folder():
    files = [
        "/lib/node_modules/pi-voice/index.ts",
        "/lib/node_modules/x/node_modules/@oai404iao/pi-codex-core/index.ts",
        "/src/pi-better-openai/index.ts",
        "/src/pi-better-openai/src/more.ts",
        "builtin:read",
    ]
    assert [each.extension for each in loaded_among(files)] == ["pi-codex-minimal-tools", "pi-better-openai"]
