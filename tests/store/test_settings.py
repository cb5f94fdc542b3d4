import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

from pitap.store.paths import Paths
from pitap.store.settings import SettingsStore
from pitap.util.errors import SettingsError

pytestmark = pytest.mark.anyio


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
    assert layered.problems == [f"{paths.settings}: proxy.wram is not a setting. Did you mean proxy.warm?"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b'tier = "fast"\n\n[proxy\n', 3),
        (b"\nproxy.port = " + b"9" * 5000, 2),
        (b"a." * 20_000 + b"a = 1", 1),
        (b"\n\n\n# caf\xe9\n", 4),
        (b'\ntier = "fast', 2),
    ],
    ids=["syntax", "long number", "deep key", "encoding", "cut short"],
)
async def test_a_broken_file_names_its_line_and_the_last_good_settings_stay(paths, content, line):
    store = SettingsStore(paths)
    store.update({"tier": "flex"})
    assert store.get().tier == "flex"
    paths.settings.write_bytes(content)
    await store.refresh()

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
    file.write_text('tier = "flex"\n' + "#" * 2**16)
    layered = SettingsStore(paths).layered(file.parents[1])
    assert (layered.settings.tier, "64 KiB" in layered.problems[0]) == ("off", True)


def test_a_folder_that_cannot_be_searched_has_no_project_file(paths, tmp_path):
    assert SettingsStore(paths).layered(tmp_path / ("x" * 300)).project_file is None


def test_only_the_place_of_a_syntax_error_is_reworded(paths):
    paths.settings.write_text('tier = "fast" now')
    with pytest.raises(SettingsError, match=r"newline or end of document after a statement \(at line 1\)"):
        SettingsStore(paths).get()


async def test_a_bad_value_costs_itself_alone(paths, tmp_path):
    project = tmp_path / "project"
    (project / ".pi").mkdir(parents=True)
    (project / ".pi/pitap.toml").write_text('tier = "flex"\nverbosity = "brief"\nbudget.dollars.stop = 5\n')
    store = SettingsStore(paths)
    settings = store.get(project)
    assert (settings.tier, settings.verbosity, settings.budget.dollars.stop) == ("flex", "default", 5)
    assert "verbosity: Input should be" in store.layered(project).problems[0]
    assert store.hold("budget", project) is None

    (project / ".pi/pitap.toml").write_text('verbosity = "low"\nBudget.dollars.STOP = "five"\n')
    await store.refresh(project)
    settings = store.get(project)
    assert (settings.tier, settings.verbosity, settings.budget.dollars.stop) == ("off", "low", 5)
    assert "(at line 2)" in store.hold("budget.dollars", project)
    assert store.hold("budget.dollars") is None


def test_a_mistake_elsewhere_does_not_stand_in_the_way_of_a_change(paths):
    paths.settings.write_text('tier = "fast"\nverbosity = "brief"\n')
    SettingsStore(paths).update({"tier": "off"})
    assert paths.settings.read_text() == 'tier = "off"\nverbosity = "brief"\n'


DOLLARS, QUOTA, RESETS = SPENDING = ("budget.dollars", "budget.quota", "resets")


@pytest.mark.parametrize(
    ("text", "held", "advice"),
    [
        ('[resets]\nauto-redeem = "off"', [RESETS], "resets.auto_redeem?"),
        ('[reset]\nauto_redeem = "off"', [RESETS], "resets?"),
        ('[proxy]\nauto_redeem = "off"', [RESETS], "resets.auto_redeem?"),
        ("[resets]\nauto_redeem = false", [RESETS], "line 2"),
        ("[resets]\nauto_redeem = off", [RESETS], "line 2"),
        ("budget.dollar.stop = 1", [DOLLARS, QUOTA], "budget.dollars?"),
        ("[budgets.dollars]\nstop = 1", [DOLLARS, QUOTA], "budget?"),
        ("[budget.dollars]\nmaximum = 1", [DOLLARS], "maximum is not a setting"),
        ("[budget.quota]\nstop = 101", [QUOTA], "line 2"),
        ("[budget.dollars]\nstop = $5", [DOLLARS, QUOTA], "line 2"),
        ("[budget.dollars]\nstop = 5\n[proxy]\nwarm = no", [], "line 4"),
        ('verbosty = "low"', [], "verbosity?"),
    ],
)
async def test_a_mistake_holds_the_spending_that_it_may_have_limited(paths, text, held, advice):
    store = SettingsStore(paths)
    await store.refresh()
    paths.settings.write_text(text)
    await store.refresh()
    assert [name for name in SPENDING if store.hold(name)] == held
    assert advice in store.layered().problems[0]

    paths.settings.write_text("")
    await store.refresh()
    assert not any(map(store.hold, SPENDING))


@pytest.mark.parametrize("linked", ["file", "folder"])
async def test_a_link_that_loses_its_target_keeps_the_last_good_values(tmp_path, linked):
    dotfiles = tmp_path / "dotfiles"
    dotfiles.mkdir()
    (dotfiles / "settings.toml").write_text('resets.auto_redeem = "off"')
    paths = Paths(tmp_path / "config", tmp_path)
    if linked == "folder":
        paths.settings.parent.symlink_to(dotfiles)
    else:
        paths.settings.parent.mkdir()
        paths.settings.symlink_to(dotfiles / "settings.toml")
    store = SettingsStore(paths)
    await store.refresh()

    dotfiles.rename(tmp_path / "elsewhere")
    await store.refresh()
    assert store.get().resets.auto_redeem == "off"
    assert "which is missing" in store.layered().problems[0]
    with pytest.raises(SettingsError, match="which is missing"):
        SettingsStore(paths).get()


async def test_an_edit_that_could_not_be_read_is_read_later(paths):
    paths.settings.write_text('tier = "fast"')
    store = SettingsStore(paths)
    await store.refresh()
    paths.settings.write_text('tier = "off"')
    with mock.patch.object(Path, "open", side_effect=OSError(errno.EMFILE, "Too many open files")):
        await store.refresh()
        assert "Too many open files" in store.layered().problems[0]
    await store.refresh()
    assert (store.get().tier, store.layered().problems) == ("off", [])
