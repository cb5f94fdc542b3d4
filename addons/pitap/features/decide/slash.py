"""`/openai-decisions`."""

from collections.abc import Iterable

from pitap.features.decide import actions
from pitap.features.decide.endpoint import MODELS
from pitap.pi.command import command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError


def _decisions(pi: PiSession, typed: str) -> Iterable[str | tuple[str, str]]:
    yield "models", "List the classifiers"
    yield "off", "Take the tool away from models"
    yield from (f"use {model}" for model in MODELS)


@command("openai-decisions", "Show or choose the classifier behind openai_decide", _decisions)
async def decisions(pi: PiSession, text: str) -> None:
    verb, _, model = text.partition(" ")
    match verb.lower(), model.split():
        case "" | "status", []:
            await pi.show_action(actions.status)
        case "models", []:
            await pi.show_action(actions.models)
        case "off", []:
            await pi.show_action(actions.off)
        case "use", [model]:
            await pi.show_action(actions.use, model=model)
        case _:
            raise UsageError("Usage: /openai-decisions [models|use provider/model|off]")
