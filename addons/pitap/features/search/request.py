"""The parameters of a search: ten families of commands, any of which can share one call."""

import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, model_validator

from pitap.app.tools.tool import Parameters
from pitap.settings.tools import Amount, Length, SearchMode

League = Literal["nba", "wnba", "nfl", "nhl", "mlb", "epl", "ncaamb", "ncaawb", "ipl"]
_MAX_QUERY_BYTES = 8192
_Name = Annotated[str, Field(min_length=1, max_length=253, pattern=r"\S")]
_Text = Annotated[str, Field(min_length=1, max_length=_MAX_QUERY_BYTES, pattern=r"\S")]
_Team = Annotated[str, Field(pattern="^[A-Za-z0-9&]{2,5}$", description="A code such as GSW.")]


class Query(Parameters):
    q: _Text
    recency: int | None = Field(None, description="Only the last so many days.", ge=0, le=36_500)
    domains: list[_Name] | None = Field(None, max_length=100)


class Open(Parameters):
    ref_id: _Text = Field(description="A reference such as turn0search1, or a URL.")
    lineno: int | None = Field(None, ge=0)


class Click(Parameters):
    ref_id: _Text = Field(description="An opened page.")
    id: int = Field(description="The N of a link shown as 【N†label】.", ge=0)


class Find(Parameters):
    ref_id: _Text
    pattern: _Text


class Screenshot(Parameters):
    ref_id: _Text = Field(description="A PDF, or its URL.")
    pageno: int = Field(description="From 0.", ge=0)


class Finance(Parameters):
    ticker: _Name = Field(description="Bare, such as AMD or BTC.")
    type: Literal["equity", "fund", "crypto", "index"]
    market: str | None = Field(None, description="Such as USA or OTC.", max_length=10)


class Weather(Parameters):
    location: _Name = Field(description="Country, area, city.")
    start: datetime.date | None = None
    duration: int | None = Field(None, description="Days; 7 if omitted.", ge=1, le=366)


class Sports(Parameters):
    fn: Literal["schedule", "standings"]
    league: League
    team: _Team | None = None
    opponent: _Team | None = None
    date_from: datetime.date | None = None
    date_to: datetime.date | None = None
    num_games: int | None = Field(None, ge=1, le=1000)
    locale: _Name | None = None


class Time(Parameters):
    utc_offset: str = Field(description="Such as +09:00.", pattern=r"^[+-](0[0-9]|1[0-4]):[0-5][0-9]$")


class Request(Parameters):
    query: _Text | None = Field(None, description="One web search; short for search_query.")
    search_query: list[Query] = Field([], max_length=4)
    image_query: list[Query] = Field([], description="Describes pictures; returns no pixels.", max_length=4)
    open: list[Open] = Field([], max_length=3)
    click: list[Click] = Field([], max_length=3)
    find: list[Find] = Field([], max_length=3)
    screenshot: list[Screenshot] = Field([], description="Returns a reference, no pixels.", max_length=3)
    finance: list[Finance] = Field([], max_length=20)
    weather: list[Weather] = Field([], max_length=20)
    sports: list[Sports] = Field([], max_length=20)
    time: list[Time] = Field([], max_length=20)
    # The second name is pi-better-openai's, which its users' scripts and sessions still hold.
    response_length: Length | None = Field(
        None, validation_alias=AliasChoices("response_length", "responseLength")
    )
    search_mode: SearchMode | None = Field(None, description="Omit unless results must be `live`.")
    context_size: Amount | None = None

    def commands(self) -> dict[str, list[dict[str, Any]]]:
        """The families in use, as the service wants them."""
        given = self.model_dump(mode="json", exclude_none=True)
        if self.query:
            given["search_query"].insert(0, {"q": self.query})
        given["sports"] = [{"tool": "sports", **item} for item in given["sports"]]
        return {family: items for family, items in given.items() if items and isinstance(items, list)}

    @model_validator(mode="after")
    def _check(self) -> Request:
        commands = self.commands()
        if not commands:
            raise ValueError("give a query, or at least one command such as search_query or open")
        searches = commands.get("search_query", [])
        if len(searches) > 4:
            raise ValueError("one call takes at most 4 web searches")
        if any(
            len(item["q"].encode()) > _MAX_QUERY_BYTES for item in searches + commands.get("image_query", [])
        ):
            raise ValueError("a query may be at most 8 KiB long")
        return self
