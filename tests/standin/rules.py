"""What the Responses API rejects, and which tier it reports, for each kind of login."""

from .faults import Status
from .logins import API_KEY, CODEX, SIGNIN

SIGNIN_FORBIDDEN = """background conversation max_output_tokens max_tool_calls metadata moderation multi_agent
    previous_response_id prompt prompt_cache_options prompt_cache_retention safety_identifier temperature
    top_logprobs top_p truncation user"""
CODEX_FORBIDDEN = "temperature top_logprobs top_p"
# Before compression. The service closes a socket on a message of this size or more.
MAX_MESSAGE = 16 * 2**20
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
LITE_HEADER = "x-openai-internal-codex-responses-lite"
LITE_METADATA = "ws_request_header_x_openai_internal_codex_responses_lite"


def _invalid(message, param, code="invalid_value"):
    return Status.error(400, message, param=param, code=code)


def _unsupported(turn, param):
    if turn.login == SIGNIN:
        code = "subscription_sharing_unsupported_capability"
        return _invalid(f"'{param}' is not available with a ChatGPT sign-in.", param, code)
    return Status(400, {"detail": f"Unsupported parameter: {param}"})


def input_items(body):
    items = body.get("input", [])
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def check(turn):
    body = turn.body
    if not isinstance(body, dict):
        raise _invalid("The body is not a JSON object.", None, "invalid_json")
    if not isinstance(body.get("model"), str):
        raise _invalid("Missing required parameter: 'model'.", "model", "missing_required_parameter")
    items = input_items(body)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise _invalid("'input' must be text or a list of items.", "input", "invalid_type")
    for name in ("text", "reasoning", "client_metadata"):
        if not isinstance(body.get(name), dict | None):
            raise _invalid(f"'{name}' must be an object.", name, "invalid_type")
    if turn.login != API_KEY:
        _check_subscription(turn)
    _check_effort(body["model"], (body.get("reasoning") or {}).get("effort"))
    _check_verbosity(turn, (body.get("text") or {}).get("verbosity"))
    if is_lite(turn):
        _check_lite(body)
    served_tier(turn)


def _check_subscription(turn):
    body = turn.body
    if body.get("store") is not False:
        raise Status(400, {"detail": "Store must be set to false"})
    if body.get("stream") is not True:
        raise Status(400, {"detail": "Stream must be set to true"})
    if not isinstance(body.get("input"), list):
        raise Status(400, {"detail": "Input must be a list"})
    for name in (SIGNIN_FORBIDDEN if turn.login == SIGNIN else CODEX_FORBIDDEN).split():
        # The sign-in may continue a response of its own WebSocket.
        if name in body and (name, turn.transport) != ("previous_response_id", "websocket"):
            raise _unsupported(turn, name)
    if turn.login == SIGNIN:
        for index, item in enumerate(body["input"]):
            if item.get("role") == "system" or item.get("type") == "configuration_update":
                raise _unsupported(turn, f"input[{index}]")


def _check_effort(model, effort):
    refused = {"minimal"} if model.startswith(("gpt-6", "gpt-5.6")) else set()
    if model.endswith("-astra") or model in ("gpt-6.1-sol", "gpt-6.2-sol"):
        refused.add("none")
    if effort is not None and (effort not in EFFORTS or effort in refused):
        raise _invalid(
            f"Unsupported value: {effort!r} with {model}.", "reasoning.effort", "unsupported_value"
        )


def _check_verbosity(turn, verbosity):
    if verbosity is None:
        return
    if verbosity not in ("low", "medium", "high") or not turn.standin.catalog.has_verbosity(
        turn.body["model"]
    ):
        raise _invalid(f"Unsupported value: {verbosity!r}.", "text.verbosity", "unsupported_value")


def is_lite(turn):
    if turn.transport == "websocket":
        return (turn.body.get("client_metadata") or {}).get(LITE_METADATA) == "true"
    return turn.headers.get(LITE_HEADER) == "true"


def _check_lite(body):
    if body.get("parallel_tool_calls") is not False:
        raise _invalid("Responses Lite requires parallel_tool_calls to be false.", "parallel_tool_calls")
    if (body.get("reasoning") or {}).get("context") != "all_turns":
        raise _invalid("Responses Lite requires reasoning.context to be all_turns.", "reasoning.context")
    for name in ("instructions", "tools"):
        if body.get(name):
            raise _invalid(f"Responses Lite takes no top-level {name}.", name)


def check_history(items):
    """Every tool result must follow its call, so a continuation that lost its past fails."""
    calls = set()
    for item in items:
        if item.get("type") in ("function_call", "custom_tool_call"):
            calls.add(item.get("call_id"))
        elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
            call = item.get("call_id")
            if call not in calls:
                raise _invalid(f"No tool call found for the output with call_id {call}.", "input", None)


def served_tier(turn):
    """The tier in the final event. Subscriptions say `default` whatever they served."""
    tier, model, catalog = turn.body.get("service_tier"), turn.body["model"], turn.standin.catalog
    if tier in (None, "default"):
        return "default"
    if turn.login == CODEX:
        # Ultrafast that the account lacks is ignored in silence.
        if tier == "ultrafast" or (isinstance(tier, str) and tier in catalog.codex_tiers(model)):
            return "default"
        raise Status(400, {"detail": f"Unsupported service_tier: {tier}"})
    if turn.login == SIGNIN:
        if tier == "priority" and model in catalog.api_fast:
            return "default"
        raise _unsupported(turn, "service_tier")
    if tier == "auto":
        return "default"
    if tier in ("priority", "fast") and model in catalog.api_fast:
        # EU data residency has no Fast, and serves Standard in its place.
        return "default" if turn.host.startswith("eu.") else "priority"
    if tier == "flex" and model in catalog.api_flex:
        return tier
    if tier == "ultrafast" and model in catalog.api_ultrafast[turn.host]:
        return tier
    raise _invalid(f"Invalid service_tier {tier!r} for {model}.", "service_tier")
