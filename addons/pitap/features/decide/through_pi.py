"""The classifiers that only pi can reach. pi has their addresses, protocols and logins, so it is asked."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from pitap.app.tools.context import Context
from pitap.backend.errors import BadAnswer, LoginMissing, TimedOut
from pitap.features.decide.endpoint import Classifier, Questions
from pitap.util.errors import UsageError
from pitap.wire.hosts import authority_of, is_openai_host

type AskPi = Callable[..., Awaitable[Any]]

# pi ends the request at its deadline. This much later, pi itself is taken to hang.
_GRACE_SECONDS = 5
# pi wants the meanings of a yes-or-no question, which are optional in pitap.
_PLAIN_MEANINGS = {"true": "Yes", "false": "No"}


class Registered(msgspec.Struct, rename="camel"):
    """A classifier in pi's catalog."""

    provider: str
    id: str
    api: str
    base_url: str = ""

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"


class _Cost(msgspec.Struct):
    total: float | None = None


class _Usage(msgspec.Struct):
    input: int
    output: int
    cost: _Cost


class _Classified(msgspec.Struct, rename="camel"):
    stop_reason: str
    timed_out: bool
    answers: dict[str, Any] = {}
    usage: _Usage | None = None


async def registered(ask_pi: AskPi) -> list[Registered]:
    """Every classifier that this pi knows, with or without a login."""
    return msgspec.convert(await ask_pi("classifiers"), list[Registered])


async def find(ask_pi: AskPi | None, classifier: Classifier) -> Registered:
    """The classifier as pi knows it. Raises UsageError if pi does not, or if there is no pi to ask."""
    if ask_pi is None:
        raise UsageError(
            f"pitap itself has no provider {classifier.provider!r}; `pitap decide models` lists what it has. "
            "pi's other classifiers are chosen and used inside pi: see /openai-decisions models."
        )
    for known in await registered(ask_pi):
        if known.name.lower() == str(classifier).lower():
            return known
    raise UsageError(f"pi has no classifier {classifier}. /openai-decisions models lists them.")


async def request(
    classifier: Classifier, state: object, questions: Questions, context: Context
) -> dict[str, Any]:
    """Have pi put the questions. Returns its answers, and notes the usage in the call's row."""
    ask_pi = context.caller.ask_pi
    known = await find(ask_pi, classifier)
    assert ask_pi
    if not await ask_pi("canClassify", known.provider, known.id):
        raise LoginMissing(f"pi has no login for {known.name}: run `/login {known.provider}` in pi.")
    if not _passes_the_proxy(known, context):
        await context.sending(known.base_url, None, known.id)

    timeout = context.settings.decide.timeout
    too_slow = TimedOut(f"{classifier} did not answer in {timeout:g} s. It may still be charged.")
    asked = {"state": state, "questions": _with_meanings(questions)}
    try:
        async with asyncio.timeout(timeout + _GRACE_SECONDS):
            answer = await ask_pi("classify", known.provider, known.id, asked, round(timeout * 1000))
    except TimeoutError:
        raise too_slow from None
    result = msgspec.convert(answer, _Classified)
    if result.usage:
        context.turn.input_tokens = result.usage.input
        context.turn.output_tokens = result.usage.output
        # pi counts a model without a price as free.
        context.turn.cost_usd = result.usage.cost.total or None
    if result.stop_reason == "stop":
        return {"answers": result.answers}
    if result.timed_out:
        raise too_slow
    raise BadAnswer(f"{classifier} failed or refused to answer. Check pi's login for {known.provider}.")


def _passes_the_proxy(known: Registered, context: Context) -> bool:
    """Whether the proxy will see pi's request, and so admit and record it itself."""
    host = authority_of(known.base_url)
    is_read = is_openai_host(host) or host in context.settings.proxy.gateways
    return is_read and known.api == "openai-decisions"


def _with_meanings(questions: Questions) -> Questions:
    return {name: {"criteria": _PLAIN_MEANINGS, **question} for name, question in questions.items()}
