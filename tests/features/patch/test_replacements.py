from hypothesis import given
from hypothesis import strategies as st

from pitap.features.patch.replacements import replacements

TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "}\n", *(f"{n}\n" for n in range(12))]), max_size=40)


@given(TEXTS.map("".join), TEXTS.map("".join))
def test_each_fits_once_and_together_they_give_the_new_text(before, after):
    found = replacements(before, after)
    if not before.strip():
        assert found is None
        return
    result = ""
    at = 0
    for each in found:
        start = before.index(each["oldText"])
        assert at <= start == before.rindex(each["oldText"])
        result += before[at:start] + each["newText"]
        at = start + len(each["oldText"])
    assert result + before[at:] == after


def test_distant_changes_stay_small():
    before = "".join(f"line {number};\n" for number in range(1000))
    after = before.replace("line 3;", "x").replace("line 900;", "y")
    assert [each["oldText"].count("\n") for each in replacements(before, after)] == [5, 5]


def test_line_endings_that_edit_would_choose_itself_are_declined():
    assert replacements("a\r\nb\n", "a\r\nx\r\nb\n") is None
    assert replacements("a\r\n", "a\r\nb\r\n") == [{"oldText": "a\n", "newText": "a\nb\n"}]
