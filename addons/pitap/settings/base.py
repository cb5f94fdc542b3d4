"""How a setting is declared, and what a project's file may do with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, model_validator


@dataclass(frozen=True)
class ProjectRule:
    """A project's file comes from a repository, so it may set only what a rule allows."""

    summary: str
    # Given the project's value and the user's own.
    allows: Callable[[Any, Any], bool]


ANY = ProjectRule("any value", lambda wanted, own: True)
ONLY_OFF = ProjectRule("only off", lambda wanted, own: not wanted or bool(own))
ONLY_LOWER = ProjectRule("only lower", lambda wanted, own: bool(wanted <= own))


def no_higher(*order: str) -> ProjectRule:
    """The rule that a project may not choose a dearer value. `order` starts with the cheapest."""
    return ProjectRule("only a lesser choice", lambda wanted, own: order.index(wanted) <= order.index(own))


def setting(default: Any, description: str, *, project: ProjectRule | None = None, **limits: Any) -> Any:
    """Declare a setting. `limits` are pydantic's, such as `ge` and `le`."""
    field = Field(default, description=description, **limits)
    if project:
        field.metadata.append(project)
    return field


class Section(BaseModel):
    """A table of the settings file. Keys and choices are read in any letter case."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _fold_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        folded: dict[str, Any] = {}
        for key, value in data.items():
            name = key.lower()
            if field := cls.model_fields.get(name):
                folded[name] = _merged(folded.get(name), _fold(value, field.annotation))
            else:
                folded[key] = value
        return folded


def choices(annotation: Any) -> list[Any]:
    """The values of a Literal, wherever in the annotation it is."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def _fold(value: Any, annotation: Any) -> Any:
    if isinstance(value, list):
        return [_fold(item, annotation) for item in value]
    if isinstance(value, str) and value.strip().lower() in choices(annotation):
        return value.strip().lower()
    return value


def _merged(earlier: Any, later: Any) -> Any:
    """Join two tables whose names differ only in letter case."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {name: _merged(earlier.get(name), value) for name, value in later.items()}
