"""The dashboard's boxes, tables and dialogs."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import ModalScreen
from textual.widgets import DataTable, OptionList, Static
from textual.widgets.option_list import Option

from pitap.features.insight.dashboard.panels import Row
from pitap.util.columns import GAP, fitting

_BORDER_COLUMNS = 3


class Panel(Static):
    """A box whose text is drawn for the room that it has."""

    draw: Callable[[int, int], Text] | None = None

    def render(self) -> Text:
        if self.draw is None:
            return Text()
        return self.draw(*self.content_size)


class Listing(DataTable[Text]):
    """A table that drops columns to fit, and keeps its cursor as rows come and go."""

    def __init__(self, title: str, dispensable: Sequence[str], id: str) -> None:
        super().__init__(cursor_type="row", cell_padding=0, id=id)
        self.border_title = title
        self._dispensable = dispensable
        self._shown: Mapping[str, Row] | None = None
        self._width = 0

    @property
    def chosen(self) -> str | None:
        """The key of the row under the cursor."""
        keys = list(self._shown or ())
        if self.cursor_row < len(keys):
            return keys[self.cursor_row]
        return None

    def show(self, rows: Mapping[str, Row], *, follow_top: bool) -> None:
        """Show these rows. The cursor stays with its row, or with `follow_top` at the top if it is there."""
        if rows == self._shown and self._width == self.app.size.width:
            return
        chosen = self.chosen
        if follow_top and self.cursor_row == 0:
            chosen = None
        scrolled = self.scroll_offset
        self._shown = rows
        self._width = self.app.size.width
        self.clear(columns=True)
        widths = fitting(_widths(rows), self._dispensable, self.app.size.width - _BORDER_COLUMNS + GAP)
        for header, width in widths.items():
            title = _aligned(Text(header.removeprefix(">")), header, width)
            is_last = len(self.columns) == len(widths) - 1
            self.add_column(title, width=width if is_last else width + GAP)
        for key, row in rows.items():
            self.add_row(*(_aligned(row[header], header, width) for header, width in widths.items()), key=key)
        if chosen in rows:
            self.move_cursor(row=list(rows).index(chosen or ""), scroll=False)
        self.scroll_to(*scrolled, animate=False)


def _widths(rows: Mapping[str, Row]) -> dict[str, int]:
    """The width of each column that has anything in it."""
    widths: dict[str, int] = {}
    for header in next(iter(rows.values()), ()):
        widest = max(row[header].cell_len for row in rows.values())
        if widest:
            widths[header] = max(widest, len(header.removeprefix(">")))
    return widths


def _aligned(cell: Text, header: str, width: int) -> Text:
    """The cell, moved to the right if its header begins with `>`."""
    padding = ""
    if header.startswith(">"):
        padding = " " * (width - cell.cell_len)
    return Text.assemble(padding, cell)


class ChoiceDialog(ModalScreen[str | None]):
    """A list to pick from. Its result is the chosen option's key."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q", "dismiss", "Cancel")]

    def __init__(self, title: str, options: Mapping[str, str]) -> None:
        super().__init__()
        self._options = OptionList(
            *(Option(Text(text), key) for key, text in options.items()), classes="dialog"
        )
        self._options.border_title = Text(title)

    def compose(self) -> ComposeResult:
        yield self._options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option.id)


class ExplanationDialog(ModalScreen[None]):
    """Shows `pitap why` for one turn."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,enter,e", "dismiss", "Close")]

    def __init__(self, text: Text) -> None:
        super().__init__()
        self._text = Static(text, classes="dialog")
        self._text.border_subtitle = "Esc closes"

    def compose(self) -> ComposeResult:
        yield self._text
