"""The endpoint that compacts a history in one request. It does not stream, and takes few parameters."""

import time

from .. import rules
from ..faults import Status
from ..logins import API_KEY
from ..replies import Usage
from ..routing import route

FIELDS = {"model", "input", "instructions", "previous_response_id", "prompt_cache_key", "service_tier"}
USAGE = Usage(input=5000, output=400)


@route("POST", "api.openai.com/v1/responses/compact", logins=[API_KEY])
@route("POST", "chatgpt.com/backend-api/codex/responses/compact")
async def compact(request):
    body = request.body
    if not isinstance(body, dict) or not isinstance(body.get("model"), str):
        raise Status.error(400, "Missing required parameter: 'model'.", param="model")
    if unknown := body.keys() - FIELDS:
        raise Status.error(400, f"Unknown parameter: '{min(unknown)}'.", code="unknown_parameter")
    kept = [item for item in rules.input_items(body) if item.get("role") == "user"]
    return {
        "id": "resp_compacted",
        "object": "response.compaction",
        "created_at": int(time.time()),
        "output": [*kept, {"type": "compaction", "id": "cmp_invented", "encrypted_content": "opaque"}],
        "usage": USAGE.wire(),
    }
