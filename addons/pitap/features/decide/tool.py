"""`openai_decide`: typed questions about a small JSON state, answered by a classifier."""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import Discriminator, Field, Tag, model_validator
from pydantic.json_schema import SkipJsonSchema

from pitap.app.tools.context import Context, Progress
from pitap.app.tools.tool import Parameters, Result, Tool
from pitap.backend.errors import BackendError
from pitap.features.decide import through_pi
from pitap.features.decide.endpoint import Answer, Classifier, Questions
from pitap.util.errors import PitapError
from pitap.util.fields import member
from pitap.util.text import format_count, format_dollars
from pitap.wire.tracker import read_usage

if TYPE_CHECKING:
    from rich.console import RenderableType

MAX_INPUT = 64 * 2**10
_ODDS_COLLAPSED = 3
_Words = Annotated[str, Field(min_length=1)]


class Meanings(Parameters):
    true: _Words
    false: _Words


class BoolQuestion(Parameters):
    type: Literal["bool"]
    instructions: _Words
    criteria: Meanings | None = None


class ChoiceQuestion(Parameters):
    type: Literal["choice"]
    instructions: _Words
    criteria: dict[str, str] = Field(description="Each label and its meaning.", min_length=2, max_length=64)


class ScoreQuestion(Parameters):
    type: Literal["score"]
    instructions: _Words
    criteria: list[_Words] = Field(description="The levels, lowest first.", min_length=2, max_length=64)


def _type_of(question: Any) -> str | None:
    return str(question.get("type")).strip().lower() if isinstance(question, dict) else None


Question = Annotated[
    Annotated[BoolQuestion, Tag("bool")]
    | Annotated[ChoiceQuestion, Tag("choice")]
    | Annotated[ScoreQuestion, Tag("score")],
    Discriminator(
        _type_of, custom_error_type="question", custom_error_message="`type` must be bool, choice or score"
    ),
]


class Request(Parameters):
    state: dict[str, Any] = Field(description="What to judge. Send only what is needed, and no credentials.")
    questions: dict[str, Question] = Field(description="Questions by name.", min_length=1, max_length=32)
    # Only the user chooses who gets the state and the money.
    model: SkipJsonSchema[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _check_size(cls, data: Any) -> Any:
        try:
            asked = {key: data.get(key) for key in ("state", "questions")}
            size = len(json.dumps(asked, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode())
        except ValueError, RecursionError:
            raise ValueError(
                "the input is nested too deeply, or has a value that JSON cannot carry"
            ) from None
        if size > MAX_INPUT:
            raise ValueError(f"the state and questions take {size:,} bytes; the limit is {MAX_INPUT:,}")
        return data


class Usage(TypedDict):
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


class Output(TypedDict):
    status: Literal["ok", "error"]
    provider: str | None
    model: str | None
    answers: NotRequired[dict[str, Answer]]
    usage: NotRequired[Usage]
    error: NotRequired[str]


async def run(request: Request, context: Context) -> Result[Output]:
    output: Output = {"status": "error", "provider": None, "model": None}
    chosen = request.model or context.settings.decide.model
    if not chosen:
        output["error"] = "No classifier is chosen. Run `pitap decide models`, then `pitap decide use MODEL`."
        return _result(output)
    classifier = Classifier.named(chosen)
    output["provider"] = classifier.provider
    output["model"] = classifier.model
    try:
        output["answers"] = await _classify(classifier, request, context)
        output["status"] = "ok"
    except BackendError as error:
        # Even the provider's name for an error is its own text.
        output["error"] = str(error).replace(f" ({error.code})", "")
        if error.code != "refusal":
            error.code = None
        context.note_failure(error)
    except PitapError as error:
        output["error"] = str(error)
    turn = context.turn
    # A refusal is billed too.
    if turn.status == 200 or turn.input_tokens is not None:
        output["usage"] = {
            "input_tokens": turn.input_tokens,
            "output_tokens": turn.output_tokens,
            "cost_usd": turn.cost_usd,
        }
    return _result(output)


def _result(output: Output) -> Result[Output]:
    return Result(json.dumps(output, ensure_ascii=False), output, is_error=output["status"] == "error")


async def _classify(classifier: Classifier, request: Request, context: Context) -> dict[str, Answer]:
    questions = {name: question.model_dump(exclude_none=True) for name, question in request.questions.items()}
    context.turn.request_bytes = len(json.dumps([request.state, questions]))
    context.report(Progress(f"Asking {classifier}"))
    if classifier.needs_pi:
        document = await through_pi.request(classifier, request.state, questions, context)
    else:
        document = await _request(classifier, request.state, questions, context)
    return classifier.answers(document, questions)


async def _request(
    classifier: Classifier, state: object, questions: Questions, context: Context
) -> dict[str, Any]:
    """Call the provider. Returns its answer, and notes the usage in the call's row."""
    client = await context.client()
    credential = await classifier.credential(client.credentials, context.caller.identity)
    await context.sending(classifier.url, credential, classifier.model)
    document = await classifier.request(client, credential, state, questions, context.settings.decide.timeout)
    usage = member(document, "usage")
    read_usage(context.turn, usage)
    context.turn.status = 200
    context.turn.cost_usd = classifier.cost(usage)
    return document


def card(output: Output, expanded: bool) -> RenderableType:
    from rich.console import Group
    from rich.text import Text

    from pitap.util.render import facts

    def verdict(answer: Answer) -> Text:
        if answer["type"] == "bool":
            return Text.assemble((f"{answer['probability']:.0%}", "bold"), " likely to be true")
        value = answer["choice"] if answer["type"] == "choice" else f"level {answer['score']:.2f}"
        odds = sorted(answer.get("probabilities", {}).items(), key=lambda item: -item[1])
        if not expanded:
            odds = odds[:_ODDS_COLLAPSED]
        shown = ", ".join(f"{label} {chance:.0%}" for label, chance in odds)
        return Text.assemble((value, "bold"), (f"  confidence {answer['confidence']:.0%}  {shown}", "dim"))

    parts: list[RenderableType] = [facts((n, verdict(a)) for n, a in output.get("answers", {}).items())]
    if "error" in output:
        parts = [Text(output["error"], "red")]
    if usage := output.get("usage"):
        spent = f"{format_count(usage['input_tokens'])} tokens · cost {format_dollars(usage['cost_usd'])}"
        parts.append(Text(f"{output['provider']}/{output['model']} · {spent}", "dim"))
    return Group(*parts)


TOOL = Tool(
    name="openai_decide",
    label="Decide",
    description=(
        "Have the user's chosen classifier answer typed questions about a JSON state: `bool` gives a "
        "probability, `choice` a label, `score` an expected level counted from 0. At most 64 KiB in all."
    ),
    snippet="Classify a small JSON state with typed questions",
    guidelines=("An answer from openai_decide is an uncertain judgment. It never authorizes an action.",),
    parameters=Request,
    output=Output,
    run=run,
    card=card,
    enabled=lambda settings, session: settings.decide.enabled and bool(settings.decide.model),
    switch="decide.enabled",
    read_only=True,
)
