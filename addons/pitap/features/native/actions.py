"""What applies to a model, and why."""

import json
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.app.session import Session
from pitap.app.tools.context import Caller
from pitap.app.tools.runner import Tools
from pitap.features.native.profiles import TOOLS, WIRE_FEATURES, Target, Verdict
from pitap.features.native.service import Native, tool_verdict
from pitap.util.errors import UsageError
from pitap.util.render import table
from pitap.wire.hosts import API_HOST, CODEX_HOST, Login, provider_of

_FEATURES = (*WIRE_FEATURES, *TOOLS)


@action
async def show(call: Call, *, model: str = "") -> Reply:
    found = await _targets(call, model.strip())
    reports = [await _report(call, target, session) for target, session in found]
    return Reply(reports, lambda: Group(*[part for report in reports for part in ("", *_view(report))][1:]))


@action
async def change(call: Call, *, model: str, features: dict[str, bool | None]) -> Reply:
    """Set features in the profile of that name, or unset them where the value is None."""
    name, features = model.strip(), {key.lower().replace("-", "_"): on for key, on in features.items()}
    if not (all(name.split("/")) and name.isprintable()):
        raise UsageError("Name the model to change, such as openai/gpt-6.1-sol.")
    if unknown := next((key for key in features if key not in _FEATURES), None):
        raise UsageError(f"There is no feature {unknown!r}. The features are {', '.join(_FEATURES)}.")
    profile = f"native.profiles.{json.dumps(name, ensure_ascii=False)}"
    await call.hub.change_settings({f"{profile}.{key}": on for key, on in features.items()})
    return await show(call, model=name)


async def _targets(call: Call, name: str) -> list[tuple[Target, Session | None]]:
    """Each with the latest session that uses it, which knows its host and what was turned down."""
    sessions = [call.session] if call.session else [it for it in call.hub.sessions if it.client == "pi"]
    live = [
        (Target.at(it.host, it.login, it.model), it) for it in sessions if it.host and it.login and it.model
    ]
    if not name:
        if not live:
            raise UsageError("No session is using an OpenAI model. Name one, such as openai/gpt-6.1-sol.")
        return [live[0]]
    provider, slash, model = name.partition("/")
    provider, model = (provider.lower(), model) if slash else ("*", name)
    if not (provider and model):
        raise UsageError(f"{name!r} is not a model. Write it like openai/gpt-6.1-sol or gpt-6.1-sol.")
    logins: tuple[Login, ...] = ("chatgpt" if "chatgpt" in await call.logins() else "api_key", "codex")
    targets = [
        Target.at(CODEX_HOST if login == "codex" else API_HOST, login, model.lower())
        for login in logins
        if provider in ("*", provider_of(login))
    ]
    return [
        next((pair for pair in live if str(pair[0]) == str(target)), (target, None))
        for target in targets or [Target(provider, model)]
    ]


async def _report(call: Call, target: Target, session: Session | None) -> dict[str, Any]:
    verdicts = call.hub.service(Native).verdicts(call.settings, target, session.id if session else None)
    tools = call.hub.service(Tools)
    # No pi is attached under this id, so `refusal` goes by the settings alone.
    stranger = Session("", model=target.model, login=target.login)
    for key, name in TOOLS.items():
        tool = (await tools.all()).get(name)
        if tool is None:
            continue
        refusal = tools.refusal(tool, Caller(client="pi", folder=call.folder, session=stranger))
        elsewhere = refusal and tool.enabled(call.settings, stranger)
        own = Verdict(not refusal, "tools.other_providers" if elsewhere else tool.switch or "the default")
        verdicts[key] = tool_verdict(call.settings, target, name) or own
    return {
        "model": str(target),
        "base_url": target.base_url or None,
        "login": target.login,
        "session": session.id if session else None,
        "features": {key: verdict._asdict() for key, verdict in verdicts.items()},
    }


def _view(report: dict[str, Any]) -> tuple[RenderableType, ...]:
    listed = table("Feature", "State", "Why")
    for key, verdict in report["features"].items():
        listed.add_row(key, Text("on", "green") if verdict["on"] else Text("off", "dim"), verdict["why"])
    return Text.assemble((report["model"], "bold"), (f"  {report['base_url'] or ''}", "dim")), listed
