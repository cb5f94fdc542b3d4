"""Tables that fit a narrow terminal by losing whole columns. A figure cut short would be a wrong figure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from pitap.util.render import table

GAP = 2


def fitting(widths: Mapping[str, int], dispensable: Iterable[str], room: int) -> dict[str, int]:
    """The columns that stay, each with a gap after it. The dispensable ones give way in their order."""
    kept = dict(widths)
    for header in dispensable:
        if sum(kept.values()) + GAP * len(kept) > room:
            kept.pop(header, None)
    return kept


@dataclass
class Fitted:
    """A table that leaves out its dispensable columns until it fits."""

    # As for `table`.
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Text]]
    dispensable: Sequence[str]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = {header: [row[index] for row in self.rows] for index, header in enumerate(self.headers)}
        widths = {
            header: max(cell_len(str(cell)) for cell in [header.removeprefix(">"), *cells])
            for header, cells in columns.items()
        }
        kept = fitting(widths, self.dispensable, options.max_width + GAP)
        listing = table(*kept)
        for row in zip(*(columns[header] for header in kept), strict=True):
            listing.add_row(*row)
        yield listing
