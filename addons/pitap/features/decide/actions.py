"""Choosing the classifier behind `openai_decide`."""

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.features.decide.endpoint import MODELS, Classifier
from pitap.util.render import table


@action
async def status(call: Call) -> Reply:
    settings = call.settings.decide
    offered = settings.enabled and bool(settings.model)
    if not settings.model:
        line = "Decisions are off, and no classifier is chosen. List them with `models`; pick one with `use`."
    elif offered:
        line = f"Decisions use {settings.model}, with a deadline of {settings.timeout:g}s."
    else:
        line = f"Decisions are off for models. `pitap decide` still uses {settings.model}."
    return Reply(
        {"enabled": offered, "model": settings.model or None, "timeout": settings.timeout}, lambda: line
    )


@action
async def models(call: Call) -> Reply:
    chosen = call.settings.decide.model
    rows = [
        {"model": name, "key": Classifier.named(name).variable, "chosen": name == chosen}
        for name in dict.fromkeys(filter(None, (*MODELS, chosen)))
    ]

    def view() -> RenderableType:
        listing = table("", "Model", "Key: from pi's /login, or")
        for row in rows:
            listing.add_row("*" if row["chosen"] else "", str(row["model"]), str(row["key"]))
        return Group(listing, Text("Any other classifier of these providers can be named too.", "dim"))

    return Reply(rows, view)


@action
async def use(call: Call, *, model: str) -> Reply:
    await call.hub.change_settings({"decide.model": str(Classifier.named(model)), "decide.enabled": True})
    return await status(call)


@action
async def off(call: Call) -> Reply:
    await call.hub.change_settings({"decide.enabled": False})
    return await status(call)
