"""Renders the templates. Whatever a user, a model or a tool wrote stays text."""

import functools
import re
import time
from collections.abc import Sequence
from importlib import resources
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from pitap.app import session_list
from pitap.app.tiers.names import tier_name
from pitap.features.context import breakdown, changes
from pitap.features.context.records import Item
from pitap.features.insight import labels
from pitap.features.inspector import bodies, charts
from pitap.features.quota.wording import format_percent
from pitap.util import periods
from pitap.util.fields import objects
from pitap.util.text import format_count, format_duration, plain
from pitap.wire import content

_STYLE_SHEETS = ("theme.css", "layout.css", "views.css")
# A drawing in SVG can hold a script, and a picture at another address would tell its host of the visit.
_PICTURE = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,([A-Za-z0-9+/]*={0,2})")
# Markdown costs about a second for each megabyte, and far more for some that no person wrote.
_LONGEST_MARKDOWN = 50_000
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "place"}


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


@functools.cache
def style_sheet() -> str:
    folder = resources.files(__package__) / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in _STYLE_SHEETS)


def pictures(item: Item) -> list[re.Match[str]]:
    """An item's pictures that are safe to show. Each match has the media type and the base64."""
    if all(part.category != "images" for part in item.parts):
        return []
    return list(filter(None, map(_PICTURE.fullmatch, item.images)))


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.startswith(("https://", "http://"))


@functools.lru_cache(512)
def markdown(text: str) -> Markup:
    if len(text) > _LONGEST_MARKDOWN:
        return Markup('<p class="typed">{}</p>').format(plain(text))
    parser = _Markdown("js-default", {"html": False}).disable("image")
    tokens = parser.parse(plain(text))
    _drop_styles(tokens)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _drop_styles(tokens: Sequence[Token]) -> None:
    """A table's cells are aligned by a style attribute, which the content security policy forbids."""
    for token in tokens:
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrSet("class", "number")


class _Argument(NamedTuple):
    # Empty for a call whose input is free text.
    name: str
    text: str
    is_diff: bool


def _arguments(call: Item) -> list[_Argument]:
    """A call's arguments as people read them."""
    parsed = content.arguments_of(call.value) if call.json else ""
    if not isinstance(parsed, dict):
        return [_argument("", call.text)]
    return [_argument(name, value) for name, value in parsed.items()]


def _argument(name: str, value: object) -> _Argument:
    if isinstance(value, str):
        return _Argument(name, value, is_diff=value.startswith("*** Begin Patch"))
    edits = objects(value)
    # The replacements of pi's edit tool.
    if edits and edits == value and all(edit.keys() == {"oldText", "newText"} for edit in edits):
        return _Argument(name, "\n@@\n".join(map(_replacement, edits)), is_diff=True)
    return _Argument(name, content.pretty(value), is_diff=False)


def _replacement(edit: dict[str, Any]) -> str:
    removed = changes.unified(str(edit["oldText"]).split("\n"), [])
    added = changes.unified([], str(edit["newText"]).split("\n"))
    return "\n".join(removed + added)


def _short_path(name: str) -> str:
    """A project file by its folder and its name. The start of a long path would hide them."""
    path = PurePath(name)
    return str(PurePath(*path.parts[-2:])) if path.is_absolute() else name


def _without_folders(name: str) -> str:
    """`read: cart.py` for `read: shop/cart.py`, where there is room for little."""
    return " ".join(word.rstrip("/").rpartition("/")[2] for word in name.split(" "))


def _inert(value: Any) -> Any:
    """Drop what could reorder or hide the text around it."""
    if isinstance(value, float):
        return round(value, 3)
    if isinstance(value, str) and not isinstance(value, Markup):
        return plain(value)
    return value


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        arguments=_arguments,
        category_name=breakdown.CATEGORY_NAMES.get,
        clock=lambda moment: periods.soon(moment, time.time()),
        compact=labels.compact,
        cost=labels.cost,
        date=lambda moment: f"{periods.local(moment):%Y-%m-%d %H:%M:%S %Z}",
        diff_class=lambda line: _DIFF_CLASSES.get(line[:1], ""),
        duration=format_duration,
        grouped=format_count,
        header_fields=bodies.header_fields,
        markdown=markdown,
        marks=session_list.marks,
        percent=format_percent,
        pictures=pictures,
        pretty=content.pretty,
        project_name=labels.project_name,
        seconds=labels.seconds,
        share=labels.share,
        short_path=_short_path,
        tier=tier_name,
        without_folders=_without_folders,
    )
    environment.globals.update(timeline=charts.timeline, context_map=charts.context_map)
    return environment
