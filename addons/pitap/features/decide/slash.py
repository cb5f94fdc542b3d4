"""`/openai-decisions`."""

from pitap.features.decide import actions
from pitap.pi.command import Candidates, command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError


async def _complete(pi: PiSession, typed: str) -> Candidates:
    listed = (await actions.models(pi.call())).data
    return [
        ("models", "List the classifiers"),
        ("off", "Take the tool away from models"),
        *(f"use {row.model}" for row in listed),
    ]


@command("openai-decisions", "Show or choose the classifier behind openai_decide", _complete)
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
