"""CSV that a spreadsheet shows and never runs."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from pitap.util.text import plain


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    out = io.StringIO()
    # Quoted text also stays in one cell where the spreadsheet splits at semicolons or tabs.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return out.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@＝＋－＠") else text
