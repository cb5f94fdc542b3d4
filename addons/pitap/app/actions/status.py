"""The state of everything, put together from the sections of the core and of the features."""

from typing import Any

from rich.console import Group

from pitap import loader
from pitap.app.action import Call, Reply, Section, action
from pitap.app.signals import describe
from pitap.app.status import daemon, problems, sessions
from pitap.util.errors import PitapError
from pitap.util.render import facts

_SECTIONS = [daemon, sessions, problems, *loader.modules("status")]

# Each section adds keys of its own.
type Status = dict[str, Any]


@action
async def show(call: Call) -> Reply[Status]:
    """Every section. One that fails does not hide the rest: people run this when something is broken."""
    sections = []
    failures = []
    for module in _SECTIONS:
        try:
            sections.append(await module.section(call))
        except PitapError as error:
            failures.append(str(error))
        except Exception as error:
            failures.append(describe(error))
    failures = list(dict.fromkeys(failures))
    if failures:
        sections.append(Section({"errors": failures}, [("Error", failure) for failure in failures], 99))
    sections.sort(key=lambda section: section.order)
    data = {key: value for section in sections for key, value in section.data.items()}
    rows = [row for section in sections for row in section.rows]
    return Reply(data, lambda: facts(rows), exit_code=int(bool(failures)), has_settings_problems=True)


@action
async def overview(call: Call) -> Reply[Status]:
    """The status, and what to do next."""
    status = await show(call)
    step = await _next_step(call, status.data)
    lines = ("", f"Next: {step}", "`pitap help` lists the commands.")
    return Reply(status.data, lambda: Group(status.view(), *lines), status.exit_code, True)


async def _next_step(call: Call, status: Status) -> str:
    if status.get("errors") or status.get("faults") or status.get("settings_problems"):
        return "`pitap doctor` says how to fix the problems above."
    if not await call.logins():
        return "start pi with `pitap pi`, and log in there with /login."
    if any(session.attached for session in call.hub.sessions):
        return "type /pitap in pi for the menu, or watch the sessions with `pitap top`."
    return "start pi with `pitap pi`."
