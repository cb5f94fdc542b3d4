import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.patch.parse import MAX_PATCH_SIZE, Chunk, FileSection, PatchError, parse

PATCH = """*** Begin Patch
*** Add File: notes/new file.txt
+first
+
*** Update File: app.py
*** Move to: main.py
-a

@@ def greet():
 *** Delete File: context
+b
*** End of File
*** Delete File: old.txt
*** End Patch
"""


def shape(sections):
    return [(s.kind, s.path, s.move_to, [(c.anchors, c.rows, c.at_end) for c in s.chunks]) for s in sections]


def test_every_kind_of_section():
    assert parse(PATCH) == [
        FileSection("Add", "notes/new file.txt", chunks=[Chunk(3, rows=[("+", "first"), ("+", "")])]),
        FileSection(
            "Update",
            "app.py",
            "main.py",
            [
                Chunk(7, rows=[("-", "a"), (" ", "")]),
                Chunk(9, ["def greet():"], [(" ", "*** Delete File: context"), ("+", "b")], at_end=True),
            ],
        ),
        FileSection("Delete", "old.txt"),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        PATCH.rstrip(),
        "\ufeff" + PATCH.replace("\n", "\r\n"),
        f"\n  {PATCH}\n\n",
        f"<<'EOF'\n{PATCH}EOF\n",
        f"apply_patch <<PATCH\n{PATCH}PATCH",
        PATCH + "*** End Patch\n",
        PATCH.replace("*** Update", "\n*** Update").replace("old.txt", "old.txt \n"),
    ],
)
def test_wrapping_does_not_matter(saved):
    assert shape(parse(saved)) == shape(parse(PATCH))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "no sections"),
        ("--- a/f\n", "Line 2 .* expected '\\*\\*\\* Add File"),
        ("*** Add File: f\n+a\n\n+b\n", "Line 4 .* starts with '\\+'"),
        ("*** Delete File: f\n-a\n", "Line 3 .* no lines may follow"),
        ("*** Update File: f\n", "Line 2 .* needs a chunk"),
        ("*** Update File: f\n*** Move to: g\n", "To only move"),
        ("*** Update File: f\n@@ a\n@@ b\n", "Line 3 .* has no lines"),
        ("*** Update File: f\n-a\nb\n", "Line 4 .* starts with a space"),
        ("*** Update File: f\n-a\n*** Move to: g\n", "Line 4"),
        ("*** Update File: f\n-a\n*** End of File\n+b\n", "Line 5 .* closed"),
    ],
)
def test_errors_name_the_line(body, message):
    with pytest.raises(PatchError, match=message):
        parse(f"*** Begin Patch\n{body}*** End Patch\n")


def test_a_patch_cut_anywhere_is_refused():
    for length in range(len(PATCH) - 1):
        with pytest.raises(PatchError, match=r"must (start|finish)"):
            parse(PATCH[:length])


def test_size_limit():
    with pytest.raises(PatchError, match="larger than 16 MiB"):
        parse("x" * (MAX_PATCH_SIZE + 1))
    with pytest.raises(PatchError, match="more than 20,000 chunks"):
        parse("*** Begin Patch\n*** Update File: f\n" + "@@\n+x\n" * 20_001 + "*** End Patch")


@given(
    st.lists(st.sampled_from([*PATCH.split("\n"), "@@", "<<EOF", "EOF"]) | st.text(max_size=4), max_size=10)
)
def test_any_lines_give_sections_or_a_patch_error(lines):
    for patch in (lines, ["*** Begin Patch", *lines, "*** End Patch"]):
        try:
            sections = parse("\n".join(patch))
        except PatchError:
            continue
        assert sections
        assert all(chunk.rows for section in sections if section.kind == "Update" for chunk in section.chunks)
