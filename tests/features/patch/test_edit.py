import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.patch.edit import edit
from pitap.features.patch.parse import PatchError, parse
from pitap.features.patch.seek import MAX_LINES, Seeker


def edited(text, body):
    return edit(text, parse(f"*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch")[0].chunks)


@pytest.mark.parametrize(
    ("text", "body", "result"),
    [
        pytest.param("a\na\n", "-a\n+x", "x\na\n", id="first match"),
        pytest.param(" a\na \na\n", "-a\n+x", " a\na \nx\n", id="exact beats loose"),
        pytest.param(" a\na \n", "-a\n+x", " a\nx\n", id="trailing space beats leading"),
        pytest.param("a–b\n a-b\n", "-a-b\n+x", "a–b\n x\n", id="space beats punctuation"),
        pytest.param("\t“a”\xa0—\nb\n", ' "a" -\n-b', "\t“a”\xa0—\n", id="context keeps its text"),
        pytest.param("a\nf\na\n", "@@ f\n-a\n+x", "a\nf\nx\n", id="anchor"),
        pytest.param("a\na\n", "-a\n+x\n*** End of File", "a\nx\n", id="end of file"),
        pytest.param("f\na\n", "+x\n@@\n-a\n+y", "f\ny\nx\n", id="additions go to the end"),
        pytest.param("f\na\n", "@@ f\n+x\n@@\n-a\n+y", "f\nx\ny\n", id="additions follow their anchor"),
        pytest.param("f\na\n", "@@ f\n+x\n*** End of File", "f\na\nx\n", id="unless tied to the end"),
        pytest.param("f\na\ng\na\nf\na\n", "@@ g\n@@ f\n-a", "f\na\ng\na\nf\n", id="two anchors"),
        pytest.param("a\n", "@@\n@@\n-a\n+x", "x\n", id="two bare openers"),
        pytest.param("  a\ng\n  a\n", "@@ g\n-a\n+x\n+\n+  y", "  a\ng\n  x\n\n    y\n", id="indented"),
        pytest.param("\ta\n", "-    a\n+    x", "\tx\n", id="tabs for spaces"),
        pytest.param("  f\n  a\n", "  f\n-  a\n+  x", "  f\n  x\n", id="context without its sign"),
        pytest.param("a\rb\nc\n", "-c\n+x\n+y", "a\rb\nx\ny\n", id="a lone carriage return is text"),
        pytest.param("a\rb\r", "-b\n+x", "a\rx\r", id="unless every line ends so"),
        pytest.param("a\r\nb\nc\r\n", " a\n+x\n b", "a\r\nx\r\nb\nc\r\n", id="mixed endings"),
        pytest.param("a\r\nb", "+c", "a\r\nb\r\nc\r\n", id="final newline"),
        pytest.param("a\x0cb\u2028c\nd\n", "-d", "a\x0cb\u2028c\n", id="other separators are text"),
        pytest.param("\ufeffa\nb\na\n", "+x\n-a", "\ufeffx\nb\na\n", id="byte order mark stays first"),
        pytest.param("\ufeffa\n", "-\ufeffa\n+x", "x\n", id="byte order mark removed on purpose"),
        pytest.param("a\nb\n", "-a\n+x\n\n@@\n-b\n+y\n", "x\ny\n", id="blank line after a chunk"),
        pytest.param("a\n", " a\n \n+x", "a\n\nx\n", id="blank line for the final newline"),
        pytest.param("", " \n+x", "\nx\n", id="empty file"),
        pytest.param("a\n", "-a", "", id="nothing left"),
    ],
)
def test_matching(text, body, result):
    assert edited(text, body).text == result


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("-z", "line 3 of the patch:\n    z\nRead the file again"),
        ("-b\n@@\n-a", "line 1 comes too early"),
        ("-a\n*** End of File", "line 1 is not at the end"),
        ("@@ def\n+x", "one whole line"),
        ("+x\n", "cannot find the lines"),
    ],
)
def test_a_miss_says_what_to_do(body, advice):
    with pytest.raises(PatchError, match=advice):
        edited("a\nb\ndef f():\n", body)


@pytest.mark.parametrize(
    ("text", "body", "advice"),
    [
        ("    a\n", " a\n+x", "indented differently"),
        ("    a\n", "-a\n+    x", "indented differently"),
        ("  a\n    b\n", "-a\n-b\n+x\n+y", "indented differently"),
        ("\ta\n", "-  a\n+  x\n+    y", "indented differently"),
        ("  a\n    a\n", "-a\n+x", "both line 1 and line 2"),
    ],
)
def test_a_guess_is_refused(text, body, advice):
    with pytest.raises(PatchError, match=advice):
        edited(text, body)


def test_a_late_difference_is_named():
    text = "".join(f"{number}\n" for number in range(1, 31))
    body = "".join(f" {number}\n" for number in range(1, 21)) + "-wrong"
    with pytest.raises(PatchError, match="until 'wrong', but line 21 of the file is '21'"):
        edited(text, body)


def test_hunks_number_lines_as_an_editor_would():
    assert edited("a\n b\nc\nd\n", "+x\n+y\n a\n@@\n  b\n-c\n+z").hunks == [
        [("+", 1, "x"), ("+", 2, "y"), (" ", 3, "a")],
        [(" ", 4, " b"), ("-", 3, "c"), ("+", 5, "z")],
    ]


def test_line_limit():
    with pytest.raises(PatchError, match="more than 1,000,000 lines"):
        edited("\n" * (MAX_LINES + 1), "+x")


LINES = st.lists(st.sampled_from(["a", " a", "a ", "b", "", "–", "-"]), max_size=12)


@given(LINES, LINES.map(lambda lines: lines[:2]), st.integers(0, 12), st.integers(0, 12), st.booleans())
def test_seeker_agrees_with_a_plain_scan(lines, wanted, earlier_start, start, at_end):
    last = len(lines) - len(wanted)
    hits = (
        at
        for key in (str, str.rstrip, str.strip, lambda line: line.strip().replace("–", "-"))
        for at in range(max(start, last) if at_end else start, last + 1)
        if list(map(key, lines[at : at + len(wanted)])) == list(map(key, wanted))
    )
    seeker = Seeker(lines)
    seeker.find(wanted, earlier_start)
    assert seeker.find(wanted, start, at_end=at_end) == next(hits, None)


LINE = st.text(st.characters(exclude_characters="\r\n\ufeff"), max_size=5)


@given(st.lists(LINE, unique=True, min_size=1, max_size=25), st.data(), st.sampled_from(["\n", "\r\n"]))
def test_a_diff_of_two_texts_turns_one_into_the_other(old, data, newline):
    new = [line for kept in old for line in data.draw(st.just([kept]) | st.lists(LINE, max_size=2))] + [
        "last"
    ]
    diff = list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:] or [f" {old[0]}"]
    body = "\n".join("@@" if row.startswith("@@") else row for row in diff)
    assert edited(newline.join(old) + newline, body).text == newline.join(new) + newline
