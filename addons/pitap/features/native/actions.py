"""What applies to a model, and why."""

import json
from dataclasses import dataclass

import msgspec
from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.app.session import Session
from pitap.app.tools.context import Caller
from pitap.app.tools.runner import AnyTool, Tools
from pitap.features.native.profiles import TOOLS, WIRE_FEATURES, Target, Verdict
from pitap.features.native.service import Native, tool_verdict
from pitap.util.errors import UsageError
from pitap.util.render import table
from pitap.wire.hosts import API_HOST, CODEX_HOST, Login, provider_of

_FEATURES = (*WIRE_FEATURES, *TOOLS)


class FeatureState(msgspec.Struct):
    """Whether a feature is on, and what decided that."""

    on: bool
    why: str


class ModelReport(msgspec.Struct):
    """The features of one model on one login."""

    model: str
    base_url: str | None
    login: Login | None
    session: str | None
    features: dict[str, FeatureState]


@dataclass(frozen=True)
class _Subject:
    """A model to report on."""

    target: Target
    # The latest session that uses it, which knows its host and what was turned down.
    session: Session | None = None


@action
async def show(call: Call, *, model: str = "") -> Reply[list[ModelReport]]:
    """Report on the model of that name, or else on the one in use."""
    reports = [await _report(call, subject) for subject in await _subjects(call, model.strip())]
    return Reply(reports, lambda: _view(reports))


@action
async def change(call: Call, *, model: str, features: dict[str, bool | None]) -> Reply[list[ModelReport]]:
    """Set features in the profile of that name, or unset them where the value is None."""
    name = model.strip()
    if not (all(name.split("/")) and name.isprintable()):
        raise UsageError("Name the model to change, such as openai/gpt-6.1-sol.")
    features = {key.lower().replace("-", "_"): on for key, on in features.items()}
    unknown = next((key for key in features if key not in _FEATURES), None)
    if unknown:
        raise UsageError(f"There is no feature {unknown!r}. The features are {', '.join(_FEATURES)}.")
    profile = f"native.profiles.{json.dumps(name, ensure_ascii=False)}"
    await call.hub.change_settings({f"{profile}.{key}": on for key, on in features.items()})
    return await show(call, model=name)


async def _subjects(call: Call, name: str) -> list[_Subject]:
    in_use = _in_use(call)
    if not name:
        if not in_use:
            raise UsageError("No session is using an OpenAI model. Name one, such as openai/gpt-6.1-sol.")
        return [in_use[0]]
    subjects = []
    for target in await _targets_named(call, name):
        matching = (subject for subject in in_use if str(subject.target) == str(target))
        subjects.append(next(matching, _Subject(target)))
    return subjects


def _in_use(call: Call) -> list[_Subject]:
    """The model of the session that asks, or else those of all of pi's sessions."""
    if call.session:
        sessions = [call.session]
    else:
        sessions = [session for session in call.hub.sessions if session.client == "pi"]
    return [
        _Subject(Target.at(session.host, session.login, session.model), session)
        for session in sessions
        if session.host and session.login and session.model
    ]


async def _targets_named(call: Call, name: str) -> list[Target]:
    """What `provider/model` means. A model alone means that of each of OpenAI's providers."""
    provider = "*"
    model = name
    if "/" in name:
        provider, _, model = name.partition("/")
        provider = provider.lower()
    if not (provider and model):
        raise UsageError(f"{name!r} is not a model. Write it like openai/gpt-6.1-sol or gpt-6.1-sol.")
    api_login: Login = "chatgpt" if "chatgpt" in await call.logins() else "api_key"
    hosts: dict[Login, str] = {api_login: API_HOST, "codex": CODEX_HOST}
    targets = [
        Target.at(host, login, model.lower())
        for login, host in hosts.items()
        if provider in ("*", provider_of(login))
    ]
    return targets or [Target(provider, model)]


async def _report(call: Call, subject: _Subject) -> ModelReport:
    target = subject.target
    session_id = subject.session.id if subject.session else None
    verdicts = call.hub.service(Native).verdicts(call.settings, target, session_id)
    tools = await call.hub.service(Tools).all()
    for key, name in TOOLS.items():
        if name in tools:
            in_profile = tool_verdict(call.settings, target, name)
            verdicts[key] = in_profile or _verdict_without_profile(call, target, tools[name])
    features = {key: FeatureState(verdict.on, verdict.why) for key, verdict in verdicts.items()}
    return ModelReport(str(target), target.base_url or None, target.login, session_id, features)


def _verdict_without_profile(call: Call, target: Target, tool: AnyTool) -> Verdict:
    # No pi is attached under this id, so `refusal` goes by the settings alone.
    stranger = Session("", model=target.model, login=target.login)
    caller = Caller(client="pi", folder=call.folder, session=stranger)
    refusal = call.hub.service(Tools).refusal(tool, caller)
    if refusal and tool.enabled(call.settings, stranger):
        return Verdict(False, "tools.other_providers")
    return Verdict(not refusal, tool.switch or "the default")


def _view(reports: list[ModelReport]) -> RenderableType:
    parts: list[RenderableType] = []
    for report in reports:
        if parts:
            parts.append("")
        parts.append(Text.assemble((report.model, "bold"), (f"  {report.base_url or ''}", "dim")))
        listed = table("Feature", "State", "Why")
        for key, feature in report.features.items():
            state = Text("on", "green") if feature.on else Text("off", "dim")
            listed.add_row(key, state, feature.why)
        parts.append(listed)
    return Group(*parts)
