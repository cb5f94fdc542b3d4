"""Watches for limit errors, and answers the bridge's questions about them."""

from typing import TYPE_CHECKING

from pitap.app.hub import Hub
from pitap.features.limit.causes import Causes
from pitap.features.limit.waiting import Waiting

if TYPE_CHECKING:
    from pitap.app.action import Call
    from pitap.pi.session import PiSession


def start(hub: Hub) -> None:
    causes = hub.service(Causes)
    hub.hooks.turn_started.connect(causes.note_request)
    hub.hooks.event("error").connect(causes.note_error)
    hub.hooks.event("response.failed").connect(causes.note_error)
    hub.hooks.pi_attached.connect(_serve)
    hub.hooks.status_line.add(_count_waiting)


async def _count_waiting(call: Call) -> list[str]:
    count = len(call.hub.service(Waiting).limits)
    return [f"{count} waiting"] if count else []


def _serve(pi: PiSession) -> None:
    # A daemon with no pi has no need of these. What they import has come with the slash commands.
    from pitap.features.limit import api_key, questions

    pi.answers["limit.identify"] = questions.identify
    pi.answers["limit.decide"] = questions.decide
    pi.answers["limit.wait"] = questions.wait
    pi.spawn(api_key.resume_watch(pi))
