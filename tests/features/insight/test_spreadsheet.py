import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from pitap.features.insight.spreadsheet import to_csv


@given(st.text(st.sampled_from("=+-@\t\r\n ,;\"'\x00\x1baé1"), max_size=8))
def test_text_stays_one_cell_and_is_no_formula(text):
    _, (cell, number) = csv.reader(io.StringIO(to_csv(["name", "n"], [{"name": text, "n": -1.5}])))
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert "\x1b" not in cell
    assert number == "-1.5"


def test_ordinary_text_is_kept_and_unknown_is_empty():
    assert to_csv(["a", "b"], [{"a": "/srv/café; x", "b": None}]) == '"a","b"\n"/srv/café; x",\n'
