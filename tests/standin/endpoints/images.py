"""The Codex image endpoints. `standin.state(Images)` sets what they return."""

import base64
import binascii
import io
import time

from aiohttp import web
from PIL import Image

from ..faults import Status
from ..routing import route

CHOICES = {"background": ("auto", "opaque", "transparent"), "quality": ("auto", "low", "medium", "high")}
FIELDS = {"prompt", "model", "images", "size", "n", "output_format", *CHOICES}
LARGEST_BODY = 64_000_000


def picture(size=(96, 64), kind="png", mode="RGB", **options):
    """A colour gradient as a file."""
    ramp = Image.linear_gradient("L")
    bands = [ramp.rotate(90), ramp, Image.radial_gradient("L"), ramp][: len(mode)]
    buffer = io.BytesIO()
    Image.merge(mode, bands).resize(size).save(buffer, kind, **options)
    return buffer.getvalue()


class Images:
    def __init__(self):
        # Like the service, it takes the size and quality asked for as hints, and ignores them.
        self.file = picture()
        self.reads_references = True
        self.used_percent = 10

    def headers(self):
        return {
            "x-codex-imagegen-request-id": "img-invented",
            "x-codex-active-limit": "imagegen_premium",
            "x-codex-primary-used-percent": str(self.used_percent),
            "x-codex-primary-window-minutes": "1440",
            "x-codex-primary-reset-at": str(int(time.time()) + 3600),
        }


def _check(body, edit):
    if not isinstance(body, dict) or not all(isinstance(body.get(key), str) for key in ("prompt", "model")):
        raise Status.error(400, "Send JSON with a prompt and a model.")
    if unknown := body.keys() - FIELDS:
        raise Status.error(400, f"Unknown parameter: {min(unknown)}")
    for key, allowed in CHOICES.items():
        if body.get(key, "auto") not in allowed:
            raise Status.error(400, f"Invalid {key}.", param=key)
    if bool(body.get("images")) != edit:
        raise Status.error(400, "An edit, and only an edit, takes images.", param="images")
    for reference in body.get("images", ()):
        head, _, data = reference["image_url"].partition(",")
        try:
            found = Image.open(
                io.BytesIO(base64.b64decode(data, validate=True)), formats=("PNG", "JPEG", "WEBP")
            )
        except OSError, binascii.Error:
            found = None
        if not found or head != f"data:image/{found.format.lower()};base64":
            raise Status.error(400, "Invalid image.", param="images")


@route("POST", "chatgpt.com/backend-api/codex/images/{action}")
async def create(request):
    state, action = request.standin.state(Images), request.match["action"]
    if action not in ("generations", "edits"):
        raise Status(404, {"detail": "Not Found"})
    if len(request.content) >= LARGEST_BODY:
        raise Status.error(400, "Rejected by the safety system.", code="moderation_blocked")
    _check(request.body, action == "edits")
    if state.used_percent >= 100:
        raise Status.error(
            429, "The usage limit has been reached", state.headers(), type="usage_limit_reached"
        )
    seen = 300 * len(request.body.get("images", ())) * state.reads_references
    answer = {
        "created": int(time.time()),
        "background": "opaque",
        "output_format": "png",
        "quality": "low",
        "size": "1254x1254",
        "data": [{"b64_json": base64.b64encode(state.file).decode(), "generation_id": "gen-invented"}],
        "usage": {
            "input_tokens": 12 + seen,
            "input_tokens_details": {"image_tokens": seen, "text_tokens": 12},
            "output_tokens": 500,
            "total_tokens": 512 + seen,
        },
    }
    return web.json_response(answer, headers=state.headers())
