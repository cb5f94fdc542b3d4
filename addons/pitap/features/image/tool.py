"""`openai_image`: generates and edits pictures on the Codex login's image allowance."""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypedDict

from pydantic import AliasChoices, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from pitap.app.tools.agent import Refused
from pitap.app.tools.context import MAX_PICTURES, Context, Progress
from pitap.app.tools.tool import Parameters, Result, Tool
from pitap.features.image import delivery, destination, guarded
from pitap.features.image import endpoint as images
from pitap.settings.tools import IMAGE_MODEL, Background, ImageFormat, Quality, SaveMode
from pitap.util import worker
from pitap.util.errors import UsageError
from pitap.util.fields import name
from pitap.util.text import plain
from pitap.wire.tracker import read_usage

if TYPE_CHECKING:
    from rich.console import RenderableType

_SAVED_HERE = (
    "That path is on the machine where pi runs. An extension provides pi's file tools, so the workspace may "
    "be elsewhere, as over SSH."
)


class Request(Parameters):
    prompt: str = Field(
        description="What to draw or change. Pass the user's wording verbatim.",
        min_length=1,
        max_length=32_000,
    )
    action: Literal["auto", "generate", "edit"] = Field("auto", description="`auto` edits if given images.")
    images: list[str] = Field(
        [], description="Workspace paths of PNG, JPEG, WebP or GIF references.", max_length=MAX_PICTURES
    )
    recent_images: int = Field(
        0, description="Also use this many of the conversation's latest images.", ge=0, le=MAX_PICTURES
    )
    model: str | None = Field(None, description="A gpt-image-* model. Omit unless the user names one.")
    size: str = Field(
        "auto",
        description="`auto` or WIDTHxHEIGHT: multiples of 16, at most 3840, ratio within 3:1. Only a hint.",
    )
    quality: Quality | None = None
    background: Background = "auto"
    # The second names are pi-better-openai's, which its users' scripts and sessions still hold.
    output_format: ImageFormat | None = Field(
        None, validation_alias=AliasChoices("output_format", "outputFormat")
    )
    save: SaveMode | None = Field(
        None, description="`project` is .pi/generated-images, `global` pi's own folder, `custom` is save_dir."
    )
    save_dir: str | None = Field(
        None, description="A workspace folder.", validation_alias=AliasChoices("save_dir", "saveDir")
    )
    output_path: str | None = Field(None, description="A new workspace file to save as, instead of `save`.")
    overwrite: SkipJsonSchema[bool] = False

    @field_validator("size")
    @classmethod
    def _check_size(cls, size: str) -> str:
        if size.strip().lower() == "auto":
            return "auto"
        if not (match := re.fullmatch(r"\s*(\d{1,5})\s*[xX×]\s*(\d{1,5})\s*", size)):
            raise ValueError("write `auto` or WIDTHxHEIGHT, such as 1536x1024")
        width = int(match[1])
        height = int(match[2])
        rules = {
            "both edges must be multiples of 16": width % 16 == height % 16 == 0,
            "the longest edge is 3840": max(width, height) <= 3840,
            "the ratio must be between 1:3 and 3:1": max(width, height) <= 3 * min(width, height),
            "the area must be 655,360 to 8,294,400 pixels": 655_360 <= width * height <= 8_294_400,
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            raise ValueError(" and ".join(broken))
        return f"{width}x{height}"

    @model_validator(mode="after")
    def _check(self) -> Request:
        if not self.prompt.strip():
            raise ValueError("the prompt is empty")
        if self.action == "edit" and not (self.images or self.recent_images):
            raise ValueError("`edit` needs at least one reference image")
        if self.action == "generate" and (self.images or self.recent_images):
            raise ValueError("`generate` takes no reference images; use `edit`")
        return self


class Look(TypedDict):
    size: str
    quality: str | None
    background: str | None


class Output(TypedDict):
    action: Literal["generate", "edit"]
    model_requested: str
    requested: Look
    returned: Look
    format: str
    path: str | None
    references: int
    revised_prompt: str | None
    request_id: str | None
    notes: list[str]


async def run(request: Request, context: Context) -> Result[Output]:
    settings = context.settings.image
    tools = context.caller.agent_tools
    notes = []
    model = (request.model or "").strip().lower() or settings.model
    if not re.fullmatch(IMAGE_MODEL, model):
        notes.append(f"{model[:60]!r} is not an image model, so {settings.model} was asked for.")
        model = settings.model
    target = await asyncio.to_thread(destination.choose, request, context)
    data_urls = await context.data_urls(request.images, request.recent_images)
    client = await context.client()
    credential = await client.credentials.of(context.caller.identity, "codex")
    if tools:
        try:
            target = await guarded.clear(target, tools)
        except Refused as error:
            if request.output_path or request.save or request.save_dir:
                raise UsageError(f"Cannot save the image, so none was made: {error}") from None
            target = replace(target, path=None)
            notes.append(f"It could not be saved: {error}")
    if await _may_miss_the_workspace(target, context):
        notes.append(_SAVED_HERE)

    quality = request.quality or settings.quality
    fields = {"prompt": request.prompt, "model": model, "background": request.background}
    fields |= {"quality": quality, "size": request.size}
    await context.sending(images.url_for(edit=bool(data_urls)), credential, model)
    context.report(Progress(f"{'Editing' if data_urls else 'Generating'} an image with {model}"))
    answer = await images.request(client, credential, fields, data_urls, settings.timeout)
    context.turn.status = answer.status
    try:
        made = await context.offload(delivery.deliver, answer.body, target)
    except worker.Died, OSError:
        # The picture is paid for, which matters more than a pause in the proxy.
        made = await asyncio.to_thread(delivery.deliver, answer.body, target)
    read_usage(context.turn, made.usage)
    if tools and target.remote:
        await guarded.upload(made, target.remote, tools)

    details = made.usage.get("input_tokens_details")
    if data_urls and isinstance(details, dict) and details.get("image_tokens") == 0:
        notes.append("OpenAI did not read the references, so this is a new picture. Try smaller ones.")
    output: Output = {
        "action": "edit" if data_urls else "generate",
        "model_requested": model,
        "requested": {"size": request.size, "quality": quality, "background": request.background},
        "returned": {
            "size": "{}x{}".format(*made.pictures[0].full_size),
            "quality": name(made.quality),
            "background": name(made.background),
        },
        "format": made.format,
        "path": made.path,
        "references": len(data_urls),
        "revised_prompt": made.revised_prompt and plain(made.revised_prompt)[:4000],
        "request_id": name(answer.headers.get("x-codex-imagegen-request-id")),
        "notes": notes + made.notes,
    }
    lines = [_headline(output), *(f"{label}: {value}" for label, value in _facts(output)), *output["notes"]]
    return Result("\n".join(lines), output, made.pictures, is_error=made.misplaced)


async def _may_miss_the_workspace(target: destination.Destination, context: Context) -> bool:
    """Whether the picture is saved on this disk without a look at where pi's own tools write."""
    caller = context.caller
    if target.path is None or target.remote or caller.ask_pi is None:
        return False
    if caller.agent_tools and target.path.is_relative_to(caller.agent_tools.folder):
        return False
    return "write" in await caller.ask_pi("extensionTools")


def _headline(output: Output) -> str:
    verb = "Edited" if output["action"] == "edit" else "Generated"
    return f"{verb} {output['path']}" if output["path"] else f"{verb} an image, which is not saved"


def _facts(output: Output) -> list[tuple[str, str]]:
    rows = [
        (key.title(), f"{output['returned'][key] or 'unknown'} (requested {output['requested'][key]})")
        for key in ("size", "quality", "background")
    ]
    rows.append(("Model", f"{output['model_requested']} (requested; the answer names none)"))
    return [*rows, ("Revised prompt", output["revised_prompt"])] if output["revised_prompt"] else rows


def card(output: Output, expanded: bool) -> RenderableType:
    from rich.console import Group
    from rich.text import Text

    from pitap.util.render import facts

    rows = _facts(output)
    # Left for the terminal to wrap, a path can still be copied in one piece.
    headline = Text(_headline(output), "bold", no_wrap=expanded, overflow="ignore" if expanded else "fold")
    return Group(
        headline, facts(rows if expanded else rows[:1]), *(Text(n, "yellow") for n in output["notes"])
    )


TOOL = Tool(
    name="openai_image",
    label="Image",
    description=(
        "Generate a picture, or edit up to five, if the user asks. "
        "It spends their allowance: never retry unasked."
    ),
    snippet="Generate or edit a picture",
    parameters=Request,
    offered_in_pi={
        "prompt": "The user's words, and any aspect ratio",
        "images": "Paths to edit",
        "recent_images": "Also edit this many of the chat's latest",
        "model": "Only if the user names one",
        "size": "WxH, multiples of 16",
        "quality": "",
        "background": "",
        "output_path": "",
    },
    output=Output,
    run=run,
    card=card,
    enabled=lambda settings, session: settings.image.enabled,
    switch="image.enabled",
    uses_subscription=True,
    prepaid=True,
)
