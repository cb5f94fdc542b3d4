"""`pitap search`."""

import functools
import re
import sys
from collections.abc import Callable
from typing import Any

import click

from pitap.cli import tools
from pitap.cli.options import json_option
from pitap.util.citations import REFERENCE
from pitap.util.text import plain

type Items = list[dict[str, Any]]


class _WebByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The first word that is not an option names the command, or else starts a query."""
        options = [p for p in self.commands["web"].params if isinstance(p, click.Option) and not p.is_flag]
        with_value = {name for option in options for name in option.opts}
        at = 0
        while at < len(args) and args[at].startswith("-") and args[at] != "--":
            at += 2 if args[at] in with_value else 1
        if at < len(args) and args[at] in self.commands:
            args = [args[at], *args[:at], *args[at + 1 :]]
        elif args and args[0] not in ctx.help_option_names:
            args = ["web", *args]
        return super().parse_args(ctx, args)


@click.group("search", cls=_WebByDefault, subcommand_metavar="QUERY | COMMAND [ARGS]...")
def command() -> None:
    """Search the web, read pages, and look up weather, prices, sports and the time.

    `pitap search QUERY` is short for `pitap search web QUERY`. Results carry references such as
    turn0search1, which later commands can open.
    """


def _family(family: str, **settings: Any) -> Callable[[Callable[..., Items]], click.Command]:
    """Make a subcommand, with the shared options, of a function that gives one family's items."""

    def decorate(items: Callable[..., Items]) -> click.Command:
        @click.option("--mode", type=click.Choice(("cached", "indexed", "live"), False), help="How fresh.")
        @click.option(
            "--length", type=click.Choice(("short", "medium", "long"), False), help="How many results."
        )
        @click.option(
            "--context", type=click.Choice(("low", "medium", "high"), False), help="How much of each."
        )
        @click.option("--text", "as_text", is_flag=True, help="Print what a model would get.")
        @json_option
        @functools.wraps(items)
        def run(mode: str, length: str, context: str, as_text: bool, as_json: bool, **own: Any) -> None:
            arguments = {family: items(**own), "search_mode": mode, "response_length": length}
            arguments["context_size"] = context
            if as_json or not as_text:
                tools.show("openai_websearch", arguments, as_json=as_json)
            result = tools.call("openai_websearch", arguments)
            click.echo(plain(result["text"]))
            sys.exit(int(result["is_error"]))

        return command.command(context_settings=settings)(run)

    return decorate


def _page(text: str) -> str:
    """A reference or an address. Anything else is likely a query, such as `open source licences`."""
    if re.fullmatch(REFERENCE, text.strip("[]").lower()):
        return text.strip("[]").lower()
    if "." not in text and "://" not in text:
        raise click.UsageError(
            f"{text!r} is not a URL or a reference such as turn0search1. To search for it, use `search web`."
        )
    return text


_query = click.argument("query", nargs=-1, required=True)
_recency = click.option("--recency", type=int, metavar="DAYS", help="Only from the last so many days.")
_domain = click.option("--domain", "domains", metavar="DOMAIN", multiple=True, help="Only from this domain.")


@_family("search_query")
@_query
@_recency
@_domain
def web(query: tuple[str, ...], recency: int | None, domains: tuple[str, ...]) -> Items:
    """Search the web."""
    return [{"q": " ".join(query), "recency": recency, "domains": domains or None}]


@_family("image_query")
@_query
@_recency
@_domain
def images(query: tuple[str, ...], recency: int | None, domains: tuple[str, ...]) -> Items:
    """Search for pictures. The service describes them and names their pages."""
    return [{"q": " ".join(query), "recency": recency, "domains": domains or None}]


@_family("open")
@click.argument("refs", metavar="REF...", nargs=-1, required=True)
@click.option("--line", type=int, metavar="N", help="The line to show the page from.")
def open(refs: tuple[str, ...], line: int | None) -> Items:
    """Read up to three pages, by reference or URL."""
    return [{"ref_id": _page(ref), "lineno": line} for ref in refs]


@_family("click")
@click.argument("ref")
@click.argument("link", type=int)
def click_command(ref: str, link: int) -> Items:
    """Follow a numbered link of an opened page."""
    return [{"ref_id": _page(ref), "id": link}]


@_family("find")
@click.argument("ref")
@click.argument("pattern", nargs=-1, required=True)
def find(ref: str, pattern: tuple[str, ...]) -> Items:
    """Find text in a page."""
    return [{"ref_id": _page(ref), "pattern": " ".join(pattern)}]


@_family("screenshot")
@click.argument("ref")
@click.argument("page", type=int, default=0)
def screenshot(ref: str, page: int) -> Items:
    """Get a reference to one page of a PDF, counted from 0. No picture comes back."""
    return [{"ref_id": _page(ref), "pageno": page}]


@_family("weather")
@click.argument("place", nargs=-1, required=True)
@click.option("--start", metavar="YYYY-MM-DD", help="The first day.")
@click.option("--days", type=int, metavar="N", help="How many days.")
def weather(place: tuple[str, ...], start: str | None, days: int | None) -> Items:
    """Show the forecast."""
    return [{"location": " ".join(place), "start": start, "duration": days}]


@_family("finance")
@click.argument("tickers", metavar="TICKER...", nargs=-1, required=True)
@click.option(
    "--type", "kind", type=click.Choice(("equity", "fund", "crypto", "index"), False), default="equity"
)
@click.option("--market", metavar="CODE", help="Such as USA or OTC.")
def finance(tickers: tuple[str, ...], kind: str, market: str | None) -> Items:
    """Show prices."""
    return [{"ticker": ticker.upper(), "type": kind, "market": market} for ticker in tickers]


@_family("sports")
@click.argument("league")
@click.argument("fn", type=click.Choice(("standings", "schedule"), False), default="standings")
@click.option("--team", metavar="CODE")
@click.option("--opponent", metavar="CODE")
@click.option("--from", "date_from", metavar="YYYY-MM-DD")
@click.option("--to", "date_to", metavar="YYYY-MM-DD")
@click.option("--games", "num_games", type=int, metavar="N")
@click.option("--locale")
def sports(league: str, **item: Any) -> Items:
    """Show standings or a schedule.

    LEAGUE is nba, wnba, nfl, nhl, mlb, epl, ncaamb, ncaawb or ipl.
    """
    return [{"league": league.lower(), **item}]


# An offset such as -05:00 looks like an option.
@_family("time", ignore_unknown_options=True)
@click.argument("offsets", metavar="OFFSET...", nargs=-1, required=True)
def time(offsets: tuple[str, ...]) -> Items:
    """Show the time at UTC offsets such as +9 or -05:00."""
    return [{"utc_offset": _offset(offset)} for offset in offsets]


def _offset(text: str) -> str:
    if not (match := re.fullmatch(r"(?:utc)?([+-]?)(0?\d|1[0-4])(?::?([0-5]\d))?", text.lower())):
        raise click.UsageError(
            f"{text!r} is not an offset such as +09:00. To search for it, use `search web`."
        )
    return f"{match[1] or '+'}{match[2]:0>2}:{match[3] or '00'}"


COMMANDS = {"search": command}
