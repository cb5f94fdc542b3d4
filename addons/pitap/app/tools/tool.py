"""A tool: its parameters, the function that runs it and the card that shows its result."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from pitap.app.session import Session
from pitap.app.tools.context import Context
from pitap.app.tools.pictures import Picture
from pitap.settings import Settings
from pitap.settings.base import choices
from pitap.util.errors import UsageError
from pitap.wire.turn import Turn

if TYPE_CHECKING:
    from rich.console import RenderableType


class Parameters(BaseModel):
    """The base of every parameter model. A misspelt name is an error, null means "not given", and a
    choice may be in any letter case.

    A field in `SkipJsonSchema[...]` is for the user alone: models neither see it nor may set it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {key: value for key, value in data.items() if value is not None}
        for key in given.keys() & cls.model_fields.keys():
            value = given[key]
            if not isinstance(value, str):
                continue
            choice = value.strip().lower()
            if choice in choices(cls.model_fields[key].annotation):
                given[key] = choice
        return given


@dataclass
class Result[D]:
    """What a tool found or did."""

    # For a model.
    text: str
    # For programs and for the card: plain JSON values, in the shape of the tool's `output`.
    data: D
    images: list[Picture] = field(default_factory=list)
    # A failure that still has data to show. Any other failure is a PitapError.
    is_error: bool = False
    # Markdown links by reference id, for `util.citations`.
    links: dict[str, str] = field(default_factory=dict)
    # The call's row in the ledger, with its tokens and cost. Filled in after the tool has run.
    turn: Turn | None = None


@dataclass(frozen=True, kw_only=True)
class Tool[P: Parameters, D]:
    """One tool, as pi, the control API, MCP and the command line all offer it."""

    name: str
    label: str
    # For a model: what it does, one line for a list of tools, and rules for the system prompt.
    description: str
    snippet: str
    guidelines: tuple[str, ...] = ()
    parameters: type[P]
    # The parameters that pi declares to a model, with their descriptions. None is all. See `brief`.
    offered_in_pi: Mapping[str, str] | None = None
    # A TypedDict.
    output: type[D]
    run: Callable[[P, Context], Awaitable[Result[D]]]
    # Given the data and whether to show all of it. Called in a thread.
    card: Callable[[D, bool], RenderableType]
    # Whether models get it. The session is None over HTTP and MCP. The user can always call it.
    enabled: Callable[[Settings, Session | None], bool]
    # The setting to name when a model's call is refused.
    switch: str | None = None
    # Spends a ChatGPT subscription, so `tools.other_providers` applies.
    uses_subscription: bool = False
    # Paid for at the start and delivered only at the end, so a daemon that is stopping waits for it.
    prepaid: bool = False
    # Makes no request.
    local: bool = False
    read_only: bool = False
    # Must not run beside other tools.
    sequential: bool = False
    # Of no use to scripts, such as pi's codemode.
    model_only: bool = False
    # A Lark grammar for the tool's only parameter, a string.
    grammar: str | None = None
    # The tools of pi's through which it changes files. pi offers it only while they are active.
    needs: tuple[str, ...] = ()

    def parse(self, arguments: Mapping[str, Any], *, is_user: bool) -> P:
        for name, declared in self.parameters.model_fields.items():
            if not is_user and name in arguments and SkipJsonSchema in map(type, declared.metadata):
                raise UsageError(f"{name}: there is no such parameter")
        try:
            return self.parameters.model_validate(dict(arguments))
        except ValidationError as error:
            raise UsageError("; ".join(map(_complaint, error.errors()[:5]))) from None

    @cached_property
    def definition(self) -> dict[str, Any]:
        """What a client needs to offer the tool, as JSON."""
        return {
            "name": self.name,
            "label": self.label,
            "description": self.description,
            "snippet": self.snippet,
            "guidelines": list(self.guidelines),
            "input_schema": _schema(self.parameters, nullable=False),
            "output_schema": _schema(self.output, nullable=True),
            "local": self.local,
            "read_only": self.read_only,
            "sequential": self.sequential,
            "model_only": self.model_only,
            "grammar": self.grammar,
        }


def _complaint(error: Mapping[str, Any]) -> str:
    place = ".".join(str(part)[:60] for part in error["loc"])
    message: str = error["msg"]
    if error["type"] == "extra_forbidden":
        message = "there is no such parameter"
    elif error["type"] == "too_long":
        message = f"give at most {error['ctx']['max_length']}"
    elif error["type"].startswith("date_"):
        message = "write the date as YYYY-MM-DD"
    message = message.removeprefix("Value error, ")
    if not place:
        return message
    return f"{place}: {message}"


def _schema(shape: type, *, nullable: bool) -> dict[str, Any]:
    """JSON Schema without references or titles: some providers reject the first, and both cost tokens."""
    root = TypeAdapter(shape).json_schema()
    definitions = root.pop("$defs", {})

    def tidy(node: dict[str, Any]) -> dict[str, Any]:
        node = dict(node)
        reference = node.pop("$ref", None)
        if reference:
            return tidy({**definitions[reference.rpartition("/")[2]], **node})
        options = node.get("anyOf", ())
        if not nullable and len(options) == 2 and options[1] == {"type": "null"}:
            del node["anyOf"]
            return tidy({**options[0], **node})
        node.pop("title", None)
        node.pop("discriminator", None)
        if node.get("default") in (None, []):
            node.pop("default", None)
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
        if "anyOf" in node:
            node["anyOf"] = [tidy(option) for option in node["anyOf"]]
        if "properties" in node:
            node["properties"] = {name: tidy(member) for name, member in node["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                node[key] = tidy(node[key])
        return node

    return tidy(root)
