"""`codex_ask`: one standalone question, with pictures if need be, on a ChatGPT subscription."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from pydantic import Field, field_validator

from pitap.app.tools.context import MAX_PICTURES, Context, Progress
from pitap.app.tools.tool import Parameters, Result, Tool
from pitap.backend.credentials import Credential
from pitap.backend.errors import BackendError, Rejected
from pitap.features.ask import endpoint
from pitap.features.ask.choice import choose
from pitap.features.ask.reader import AnswerReader
from pitap.settings.tools import Amount, Effort
from pitap.util.fields import member
from pitap.wire.hosts import provider_of

if TYPE_CHECKING:
    from rich.console import RenderableType


# Above what the largest context window holds.
MAX_PROMPT = 4_000_000
_INSTRUCTIONS = (
    "This request stands alone: you have no tools, files or earlier conversation. Answer it directly."
)
_PREVIEW_LINES = 8


class Request(Parameters):
    prompt: str = Field(
        description="The whole question, with its context, language and format. Nothing else is sent.",
        max_length=MAX_PROMPT,
    )
    images: list[str] = Field([], description="Workspace paths of images to show.", max_length=MAX_PICTURES)
    recent_images: int = Field(
        0, description="Also show this many of the conversation's latest images.", ge=0, le=MAX_PICTURES
    )
    model: str | None = Field(None, description="An exact id, `openai/<id>` or `openai-codex/<id>`.")
    effort: Effort | None = Field(None, description="Reasoning effort.")
    detail: Amount | None = Field(None, description="How detailed the answer is.")
    image_detail: Literal["auto", "low", "high"] = "auto"
    max_output_tokens: int | None = Field(None, description="A cap that the service may ignore.", ge=16)

    @field_validator("prompt")
    @classmethod
    def _not_blank(cls, prompt: str) -> str:
        if not prompt or prompt.isspace():
            raise ValueError("it is empty")
        return prompt


class Output(TypedDict):
    answer: str
    provider: str
    model: str
    outcome: str
    error: str | None
    input_tokens: int | None
    output_tokens: int | None
    notes: list[str]


async def run(request: Request, context: Context) -> Result[Output]:
    settings = context.settings.ask
    turn = context.turn
    data_urls = await context.data_urls(request.images, request.recent_images)
    client = await context.client()
    identity = context.caller.identity
    profile = await client.credentials.callers.open(identity)
    choice = choose(request.model or settings.model, profile, context)
    if context.caller.is_user and request.model:
        # Only the user can send a question to another account than the session's.
        identity = replace(identity, provider=choice.provider)
    credential = await client.credentials.of(identity, choice.login)
    model = choice.model or await context.default_codex_model(credential)

    options, notes = _options(request, settings.effort, credential, model)
    url = endpoint.url_for(credential)
    body = dict(options)
    headers, tier_notes = await context.tune(url, credential, body)
    content: list[dict[str, Any]] = [{"type": "input_text", "text": request.prompt}]
    for data_url in data_urls:
        content.append({"type": "input_image", "image_url": data_url, "detail": request.image_detail})
    messages = [{"role": "developer", "content": _INSTRUCTIONS}, {"role": "user", "content": content}]

    turn.request_bytes = len(request.prompt.encode())
    reader = AnswerReader(await context.sending(url, credential, model), context)
    turn.transport = "sse"
    turn.effort = member(body, "reasoning").get("effort")
    context.report(Progress(f"Asking {model}"))

    async def send(tuned: dict[str, Any], headers: dict[str, str]) -> None:
        whole = {**tuned, "input": messages}
        async with endpoint.stream(client, credential, whole, headers, settings.timeout) as stream:
            turn.status = stream.status
            await reader.read(stream)

    try:
        try:
            await send(body, headers)
        except Rejected as error:
            if not await context.tier_rejected(error):
                raise
            body = dict(options)
            headers, tier_notes = await context.tune(url, credential, body)
            await send(body, headers)
    except BackendError as error:
        if not reader.answer:
            raise
        context.note_failure(error)
        reader.error = str(error)
    output: Output = {
        "answer": reader.answer,
        "provider": credential.provider or provider_of(choice.login),
        "model": model,
        "outcome": turn.outcome or "failed",
        "error": reader.error,
        "input_tokens": turn.input_tokens,
        "output_tokens": turn.output_tokens,
        "notes": notes + tier_notes,
    }
    remarks = [f"[{remark}]" for remark in (*output["notes"], reader.error) if remark]
    return Result("\n\n".join([reader.answer, *remarks]).strip(), output, is_error=bool(reader.error))


def _options(
    request: Request, usual_effort: str, credential: Credential, model: str
) -> tuple[dict[str, Any], list[str]]:
    """The request's body without its input, and a note on what had to be left out."""
    body: dict[str, Any] = {"model": model}
    effort = request.effort or usual_effort
    if effort == "minimal":
        effort = "low"
    if effort != "default":
        body["reasoning"] = {"effort": effort}
    if request.detail:
        body["text"] = {"verbosity": request.detail}
    if request.max_output_tokens:
        if credential.login != "codex":
            return body, ["The ChatGPT sign-in takes no cap on output tokens, so none was sent."]
        body["max_output_tokens"] = request.max_output_tokens
    return body, []


def card(output: Output, expanded: bool) -> RenderableType:
    from rich.console import Group
    from rich.text import Text

    lines = output["answer"].split("\n")
    source = f"{output['provider']}/{output['model']}"
    if not expanded and len(lines) > _PREVIEW_LINES:
        source = f"… {len(lines) - _PREVIEW_LINES} more lines · {source}"
        lines = lines[:_PREVIEW_LINES]
    parts = []
    if output["answer"]:
        parts.append(Text("\n".join(lines)))
    parts.append(Text(source, "dim"))
    parts += [Text(note, "yellow") for note in output["notes"]]
    if output["error"]:
        parts.append(Text(output["error"], "red"))
    return Group(*parts)


TOOL = Tool(
    name="codex_ask",
    label="Ask Codex",
    description=(
        "Send one standalone question, with up to five images, to an OpenAI model on the user's ChatGPT "
        "subscription. The model sees nothing of this conversation or workspace."
    ),
    snippet="Get a second opinion from an OpenAI model",
    guidelines=(
        "Call codex_ask only when the user asks to consult Codex. Never delegate routine work to it.",
    ),
    parameters=Request,
    output=Output,
    run=run,
    card=card,
    enabled=lambda settings, session: settings.ask.enabled,
    switch="ask.enabled",
    uses_subscription=True,
    read_only=True,
)
