"""The Images API, for an API key. A generation is JSON, and an edit is a form with a file."""

import base64
import time

from ..faults import Status
from ..logins import API_KEY
from ..routing import route
from .images import picture

FIELDS = {"prompt", "model", "size", "n", "output_format", "background", "quality"}


def _answer(fields, image_tokens):
    if missing := {"prompt", "model"} - set(fields):
        raise Status.error(400, f"Missing required parameter: '{min(missing)}'.")
    if unknown := set(fields) - FIELDS:
        raise Status.error(400, f"Unknown parameter: '{min(unknown)}'.", code="unknown_parameter")
    return {
        "created": int(time.time()),
        "data": [{"b64_json": base64.b64encode(picture()).decode()}],
        "usage": {
            "input_tokens": 12 + image_tokens,
            "input_tokens_details": {"image_tokens": image_tokens, "text_tokens": 12},
            "output_tokens": 500,
            "total_tokens": 512 + image_tokens,
        },
    }


@route("POST", "api.openai.com/v1/images/generations", logins=[API_KEY])
async def generate(request):
    return _answer(request.body or {}, image_tokens=0)


@route("POST", "api.openai.com/v1/images/edits", logins=[API_KEY])
async def edit(request):
    parts = request.parts()
    if parts.pop("image", None) is None:
        raise Status.error(400, "Missing required parameter: 'image'.", param="image")
    return _answer(parts, image_tokens=300)
