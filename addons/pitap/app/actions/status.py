"""The state of everything, put together from the sections in `app/status`."""

from pitap import loader
from pitap.app.action import Call, Reply, Section, action
from pitap.app.signals import describe
from pitap.app.status import daemon, problems, sessions
from pitap.util.errors import PitapError
from pitap.util.render import facts

_SECTIONS = [daemon, sessions, problems, *loader.modules("status")]


@action
async def show(call: Call) -> Reply:
    sections, failures = [], []
    for module in _SECTIONS:
        try:
            sections.append(await module.section(call))
        except Exception as error:
            # Status is what people run when something is broken, so one part must not hide the rest.
            failures.append(str(error) if isinstance(error, PitapError) else describe(error))
    if failures := list(dict.fromkeys(failures)):
        sections.append(Section({"errors": failures}, [("Error", failure) for failure in failures], 99))
    sections.sort(key=lambda section: section.order)
    data = {key: value for section in sections for key, value in section.data.items()}
    rows = [row for section in sections for row in section.rows]
    return Reply(data, lambda: facts(rows), exit_code=int(bool(failures)), has_settings_problems=True)
