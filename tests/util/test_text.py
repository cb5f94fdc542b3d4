import pytest
from rich.style import Style
from rich.text import Text

from pitap.util.errors import UsageError
from pitap.util.render import facts, render
from pitap.util.text import format_duration, parse_duration


def test_durations():
    assert [parse_duration(text) for text in ("90s", "30M", " 1h 30m", "1.5d")] == [90, 1800, 5400, 129600]
    assert [format_duration(seconds) for seconds in (-1, 59, 61, 3660, 442800)] == [
        "0s",
        "59s",
        "1m",
        "1h 1m",
        "5d 3h",
    ]


@pytest.mark.parametrize("text", ["", "30", "0m", "-5m", "5 months", "1e9h", "999999w"])
def test_what_is_no_duration(text):
    with pytest.raises(UsageError):
        parse_duration(text)


def test_foreign_text_cannot_act_on_the_terminal():
    attack = "a\x1b]52;c;eA==\x07\x9b2J[bold]\u202eb"
    assert render(facts([("x", attack)]), color=False) == "x  a]52;c;eA==2J[bold]b"
    assert render(Text("b", Style(link=f"https://x.test/{attack}")), color=True) == "b"
