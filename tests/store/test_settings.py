import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from pitap.core.errors import SettingsError
from pitap.store.paths import Paths
from pitap.store.settings import SettingsStore


@pytest.fixture
def paths(tmp_path):
    return Paths(tmp_path, tmp_path)


def test_a_write_keeps_comments_unknown_keys_and_line_endings(paths):
    paths.settings.write_bytes(b'# mine\r\nTier = "off" # why\r\nfuture = 1\r\n\r\n[proxy]\r\nport = 5\r\n')
    SettingsStore(paths).update({"tier": "fast", "proxy.warm": False, "proxy.port": None})
    assert (
        paths.settings.read_bytes()
        == b'# mine\r\nTier = "fast" # why\r\nfuture = 1\r\n\r\n[proxy]\r\nwarm = false\r\n'
    )


def test_a_file_as_people_save_it(paths):
    paths.settings.write_bytes(b'\xef\xbb\xbfTIER = "Fast"\r\n[Proxy]\r\nWarm = false\r\nwram = 1\r\n')
    layered = SettingsStore(paths).layered()
    assert (layered.settings.tier, layered.settings.proxy.warm) == ("fast", False)
    assert layered.problems == [f"{paths.settings}: proxy.wram is not a setting"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b'tier = "fast"\n\n[proxy\n', 3),
        (b'tier = "fast"\n# port = 1\n[proxy]\nwarm = true\nport = 99999\n', 5),
        (b'\ntier = "quick"\n', 2),
        (b"\n\n\n# caf\xe9\n", 4),
        (b'\ntier = "fast', 2),
    ],
)
def test_a_broken_file_names_its_line_and_the_last_good_settings_stay(paths, content, line):
    store = SettingsStore(paths)
    store.update({"tier": "flex"})
    assert store.get().tier == "flex"
    paths.settings.write_bytes(content)

    assert store.get().tier == "flex"
    assert f"line {line}" in store.layered().problems[0]
    with pytest.raises(SettingsError, match=f"line {line}"):
        SettingsStore(paths).get()


def test_a_bad_value_changes_nothing_and_a_good_one_repairs(paths):
    paths.settings.write_text('tier = "quick"\n')
    with pytest.raises(SettingsError, match="Nothing was changed"):
        SettingsStore(paths).update({"tier": "quicker"})
    assert paths.settings.read_text() == 'tier = "quick"\n'
    SettingsStore(paths).update({"tier": "fast"})
    assert SettingsStore(paths).get().tier == "fast"


def test_writers_at_once_lose_nothing_and_a_symlink_stays(paths, tmp_path):
    (tmp_path / "dotfile").write_text("")
    paths.settings.symlink_to("dotfile")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: SettingsStore(paths).update({f"models.m{n}.tiers": []}), range(8)))
    assert len(SettingsStore(paths).get().models) == 8
    assert paths.settings.is_symlink()


def test_a_project_file_applies_below_it_and_cannot_lead_a_write_elsewhere(paths, tmp_path):
    project, store = tmp_path / "project", SettingsStore(paths)
    (project / "src").mkdir(parents=True)
    store.update({"tier": "flex"}, project)
    assert (store.get(project / "src").tier, store.get(tmp_path).tier) == ("flex", "off")

    (victim := tmp_path / "victim.toml").write_text("")
    (project / ".pi/pitap.toml").unlink()
    (project / ".pi/pitap.toml").symlink_to(victim)
    with pytest.raises(SettingsError, match="link"):
        store.update({"tier": "flex"}, project)
    assert victim.read_text() == ""


def test_a_project_file_that_is_a_pipe_or_huge_is_ignored(paths, tmp_path):
    file = tmp_path / "project/.pi/pitap.toml"
    file.parent.mkdir(parents=True)
    os.mkfifo(file)
    assert SettingsStore(paths).get(file.parents[1]).tier == "off"
    file.unlink()
    file.write_text('tier = "flex"\n' + "#" * 2**20)
    layered = SettingsStore(paths).layered(file.parents[1])
    assert (layered.settings.tier, "1 MiB" in layered.problems[0]) == ("off", True)


def test_a_folder_that_cannot_be_searched_has_no_project_file(paths, tmp_path):
    assert SettingsStore(paths).layered(tmp_path / ("x" * 300)).project_file is None


def test_an_edit_during_a_steady_look_applies_after_it(paths):
    store = SettingsStore(paths)
    with store.steady():
        assert store.get().tier == "off"
        paths.settings.write_text('tier = "fast"')
        assert store.get().tier == "off"
    assert store.get().tier == "fast"


def test_only_the_place_of_a_syntax_error_is_reworded(paths):
    paths.settings.write_text('tier = "fast" now')
    with pytest.raises(SettingsError, match=r"newline or end of document after a statement \(at line 1,"):
        SettingsStore(paths).get()
