from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from pitap.features.voice import view
from pitap.features.voice.state import VoiceState
from pitap.features.voice.transcript import Utterance
from pitap.util.render import render


def rows(state, width):
    return render(view.strip(state, width), width=width).split("\n")


def test_the_strip():
    state = VoiceState(
        "call", "listening", "sol", "f9", seconds=65, captions=[Utterance("user", "one two " * 9 + "end")]
    )
    for levels in [(0, 0.2), (0.05, 0), (1, 0)]:
        state.add_levels(*levels)
    assert rows(state, 50) == [
        " voice ● listening 1:05      f9 mute   /voice off",
        " mic ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▅█    pi ▁▁▁▁▁▁▁▁▁▁▁▁▁█▁▁",
        " you › …e two one two one two one two one two end",
    ]


def test_a_mute_shows_while_connecting():
    assert "connecting, muted" in rows(VoiceState("call", "connecting", "sol", "f9", muted=True), 80)[0]


@given(st.integers(4, 200), st.text("aé語😀 ", max_size=300))
def test_the_strip_keeps_its_height_and_fits_any_width(width, words):
    drawn = rows(VoiceState("call", "working", "sol", "ctrl+x", captions=[Utterance("user", words)]), width)
    assert len(drawn) == 3
    assert max(map(cell_len, drawn)) <= width
