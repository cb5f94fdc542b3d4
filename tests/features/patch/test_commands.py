import pytest

pytestmark = pytest.mark.e2e

PATCH = """*** Begin Patch
*** Update File: app.py
@@ def greet():
-    return 'hi'
+    return 'héllo'
*** End Patch
"""
BEFORE = "def greet():\n    return 'hi'\n"


@pytest.fixture
def app(world):
    (world.project / "app.py").write_text(BEFORE)
    return world.project / "app.py"


def test_check_then_apply_then_fail(world, app):
    assert world.pitap("patch", "--check", "--diff", input=PATCH).stdout == (
        "The patch applies. It would update:\nM app.py\n\n"
        "M app.py +1 -1\n  -2     return 'hi'\n  +2     return 'héllo'\n"
    )
    assert app.read_text() == BEFORE
    done = world.pitap("patch", "-C", world.project, input=PATCH, cwd=world.home, env={"LANG": "C"})
    assert done.stdout == "Success. Updated the following files:\nM app.py\n"
    assert app.read_text() == BEFORE.replace("hi", "héllo")
    again = world.pitap("patch", input=PATCH, check=False)
    assert (again.returncode, again.stdout) == (1, "")
    assert again.stderr.startswith("pitap: No file was changed. Cannot update app.py: cannot find the lines")


def test_json(world, app):
    (file,) = world.json("patch", input=PATCH)["files"]
    assert (file["status"], file["path"], file["added"], file["removed"]) == ("M", "app.py", 1, 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", b"must start with"),
        (PATCH.encode("latin-1"), b"not UTF-8"),
        (PATCH.replace("app.py", "../project/../x").encode(), b"outside the workspace"),
    ],
)
def test_bad_input(world, app, data, message):
    result = world.pitap("patch", input=data, check=False)
    assert (result.returncode, app.read_text()) == (1, BEFORE)
    assert message in result.stderr
