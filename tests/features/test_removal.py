"""A feature can be deleted: its folder, its line in the list, and the features that need it."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest

import pitap
from pitap.features import FEATURES
from tests.support.world import REPOSITORY

pytestmark = pytest.mark.e2e


def needing(feature):
    """The features that the import contracts allow to use this one."""
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    contracts = project["tool"]["importlinter"]["contracts"]
    (independence,) = [contract for contract in contracts if contract["type"] == "independence"]
    needs = [re.findall(r"features\.(\w+)", line) for line in independence["ignored_imports"]]
    direct = {user for user, used in needs if used == feature}
    return direct.union(*map(needing, direct))


def test_the_list_names_every_folder():
    folders = Path(pitap.__file__).parent.glob("features/*/__init__.py")
    assert sorted(FEATURES) == sorted(path.parent.name for path in folders)


@pytest.mark.parametrize("feature", [*FEATURES, "all"])
def test_pitap_works_without(feature, world, standin, tmp_path):
    removed = set(FEATURES) if feature == "all" else {feature, *needing(feature)}
    package = shutil.copytree(Path(pitap.__file__).parent, tmp_path / "reduced/pitap")
    listing = package / "features/__init__.py"
    for name in removed:
        shutil.rmtree(package / "features" / name)
        listing.write_text(listing.read_text().replace(f'    "{name}",\n', ""))
    world.env["PYTHONPATH"] = str(package.parent)

    assert ("usage" in world.pitap("--help").stdout.split()) == ("quota" not in removed)
    world.pitap("tier", "fast")
    standin.reply("Done.")
    assert world.pi("Hello").text == "Done."
    assert standin.turns[-1].body["service_tier"] == "priority"
    assert world.json("status")["faults"] == {}
