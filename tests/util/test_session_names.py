import pytest

from pitap.util.errors import UsageError
from pitap.util.repositories import repository_of
from pitap.util.session_names import pick, short_id, short_ids

FIRST = "01a2d745-b725-70a1-936d-b12b7f4a93ed"
TWIN = "01a2d745-b725-70a1-936f-0c0ffee00001"
LATER = "01a2d745-c000-7000-8000-00000000beef"
NAMES = {FIRST: "Fix login", TWIN: "Fix login tests", LATER: None, "nightly": "Beef up CI"}


def test_a_short_id_is_a_start_that_no_other_session_has():
    assert short_id(LATER) == "01a2d745-c000"
    assert short_ids(NAMES) == {FIRST: FIRST, TWIN: TWIN, LATER: "01a2d745-c000", "nightly": "nightly"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("fix LOGIN", FIRST), ("tests", TWIN), ("01A2D745-C", LATER), ("beef", LATER), ("up ci", "nightly")],
)
def test_a_session_is_found_by_its_name_or_a_part_of_its_id(typed, meant):
    assert pick(typed, NAMES) == meant


@pytest.mark.parametrize(
    ("typed", "said"), [("fix", "Fix login tests"), ("x-y", "No session"), (" ", "No s")]
)
def test_anything_else_is_refused(typed, said):
    with pytest.raises(UsageError, match=said):
        pick(typed, NAMES)


def test_a_project_is_the_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in (".git", "shop/.git", "shop/vendor", "branch", "notes"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "branch/.git").write_text(f"gitdir: {tmp_path}/shop/.git/worktrees/branch\r\n")
    (tmp_path / "shop/vendor/.git").write_text("gitdir: ../.git/modules/vendor\n")
    expected = {"shop/deleted/src": "shop", "branch": "shop", "shop/vendor": "shop/vendor", "notes": "notes"}
    for folder, repository in expected.items():
        assert repository_of(str(tmp_path / folder)) == str(tmp_path / repository)
