"""A table that is printed a line at a time, for listings too long to measure first."""

import re
from collections.abc import Sequence
from operator import itemgetter

from rich.cells import cell_len

from pitap.util.columns import GAP, fitting

_MAY_BE_WIDE = re.compile("[^\x20-\u02ff≈…–↳]")


class LineTable:
    """Takes its columns' widths from a sample of rows. A later cell that is wider is never cut.

    A header that starts with `>` is aligned right. A column of the dispensable ones is left out when
    there is no room for it.
    """

    def __init__(
        self, headers: Sequence[str], sample: Sequence[Sequence[str]], dispensable: Sequence[str], room: int
    ) -> None:
        self._titles = [header.removeprefix(">") for header in headers]
        widths = {
            header: max(cell_len(row[index]) for row in [self._titles, *sample])
            for index, header in enumerate(headers)
        }
        self._widths = fitting(widths, dispensable, room + GAP)
        self._kept = itemgetter(*map(headers.index, self._widths))
        placeholders = [_placeholder(header, width) for header, width in self._widths.items()]
        self._template = (" " * GAP).join(placeholders)

    @property
    def heading(self) -> str:
        return self.line(self._titles)

    def line(self, cells: Sequence[str]) -> str:
        kept = self._kept(cells)
        line: str = self._template % kept
        if not line.isascii() and _MAY_BE_WIDE.search(line):
            line = (" " * GAP).join(map(_padded, kept, self._widths, self._widths.values(), strict=True))
        return line.rstrip()


def _placeholder(header: str, width: int) -> str:
    """A column's field in a template for `%`."""
    if header.startswith(">"):
        return f"%{width}s"
    return f"%-{width}s"


def _padded(cell: str, header: str, width: int) -> str:
    padding = " " * (width - cell_len(cell))
    if header.startswith(">"):
        return padding + cell
    return cell + padding
