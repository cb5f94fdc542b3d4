"""Choosing the classifier behind `openai_decide`."""

import msgspec
from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.features.decide import through_pi
from pitap.features.decide.endpoint import MODELS, Classifier
from pitap.pi.session import PiSessions
from pitap.util.render import table
from pitap.util.text import plain

_MORE = "Any other classifier of these providers can be named too."
_MORE_IN_PI = "Inside pi, /openai-decisions models adds all of pi's own."


class Status(msgspec.Struct):
    """The classifier in use."""

    # Whether models are offered the tool.
    enabled: bool
    model: str | None
    timeout: float


class Listed(msgspec.Struct):
    """A classifier that can be chosen."""

    model: str
    # The variable that may hold its key. None for a classifier that only pi can reach.
    key: str | None
    chosen: bool


@action
async def status(call: Call) -> Reply[Status]:
    settings = call.settings.decide
    offered = settings.enabled and bool(settings.model)
    if not settings.model:
        line = "Decisions are off, and no classifier is chosen. List them with `models`; pick one with `use`."
    elif offered:
        line = f"Decisions use {settings.model}, with a deadline of {settings.timeout:g}s."
    else:
        line = f"Decisions are off for models. `pitap decide` still uses {settings.model}."
    return Reply(Status(offered, settings.model or None, settings.timeout), lambda: line)


@action
async def models(call: Call) -> Reply[list[Listed]]:
    chosen = call.settings.decide.model
    names = list(MODELS)
    ask_pi = _ask_pi(call)
    if ask_pi:
        names += [known.name for known in await through_pi.registered(ask_pi)]
    if chosen:
        names.append(chosen)
    rows = [Listed(name, Classifier.split(name).variable, name == chosen) for name in dict.fromkeys(names)]

    def view() -> RenderableType:
        listing = table("", "Model", "Key: from pi's /login, or")
        for row in rows:
            listing.add_row("*" if row.chosen else "", Text(plain(row.model)), row.key or "")
        if ask_pi:
            return listing
        return Group(listing, Text(f"{_MORE} {_MORE_IN_PI}", "dim"))

    return Reply(rows, view)


@action
async def use(call: Call, *, model: str) -> Reply[Status]:
    classifier = Classifier.named(model)
    name = str(classifier)
    if classifier.needs_pi:
        name = (await through_pi.find(_ask_pi(call), classifier)).name
    await call.hub.change_settings({"decide.model": name, "decide.enabled": True})
    return await status(call)


@action
async def off(call: Call) -> Reply[Status]:
    await call.hub.change_settings({"decide.enabled": False})
    return await status(call)


def _ask_pi(call: Call) -> through_pi.AskPi | None:
    """The way to the pi in which the command was typed, if it was."""
    if call.session is None:
        return None
    pi = call.hub.service(PiSessions).get(call.session.id)
    if pi is None:
        return None
    return pi.link.ask
