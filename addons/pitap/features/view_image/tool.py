"""`view_image`: shows a model a picture from the workspace."""

from typing import Literal, TypedDict

from pydantic import Field

from pitap.app.tools import pictures
from pitap.app.tools.context import Context
from pitap.app.tools.tool import Parameters, Result, Tool

_LONGEST_EDGE = {"auto": 2048, "high": 2048, "low": 512, "original": None}


class ViewParameters(Parameters):
    path: str = Field(description="A PNG, JPEG, WebP or GIF file in the workspace.")
    detail: Literal["auto", "high", "low", "original"] = Field(
        "high", description="`high` shrinks the picture to 2048 pixels, `low` to 512; `original` does not."
    )


class Viewed(TypedDict):
    path: str
    mime_type: str
    width: int
    height: int
    # The file's own size, from which the picture may have been shrunk.
    full_width: int
    full_height: int


async def _run(parameters: ViewParameters, context: Context) -> Result[Viewed]:
    source = await context.picture(parameters.path)
    picture = await context.offload(pictures.read, source, _LONGEST_EDGE[parameters.detail])
    viewed: Viewed = {
        "path": parameters.path,
        "mime_type": picture.mime_type,
        "width": picture.width,
        "height": picture.height,
        "full_width": picture.full_size[0],
        "full_height": picture.full_size[1],
    }
    return Result(_caption(viewed), viewed, [picture])


def _caption(viewed: Viewed) -> str:
    shown = f"{viewed['width']} x {viewed['height']}"
    full = f"{viewed['full_width']} x {viewed['full_height']}"
    caption = f"{viewed['path']}: {full} pixels"
    if shown != full:
        caption += f", shown at {shown}"
    return caption


TOOL = Tool(
    name="view_image",
    label="View image",
    description="Look at an image file in the workspace, such as a screenshot or a diagram.",
    snippet="Look at an image file",
    parameters=ViewParameters,
    output=Viewed,
    run=_run,
    card=lambda viewed, expanded: _caption(viewed),
    enabled=lambda settings, session: settings.tools.view_image,
    switch="tools.view_image",
    local=True,
    read_only=True,
    model_only=True,
)
