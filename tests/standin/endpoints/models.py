"""The model lists, and the account check that Codex CLI makes as it starts."""

from ..faults import Status
from ..logins import API_KEY
from ..routing import route


def _version(text):
    return tuple(int(part) for part in text.split("."))


@route("GET", "chatgpt.com/backend-api/codex/models")
async def codex_catalog(request):
    try:
        client = _version(request.query["client_version"])
    except KeyError, ValueError:
        raise Status(400, {"detail": "client_version is required, as in 1.2.3"}) from None
    models = request.standin.catalog.models.values()
    return {"models": [model for model in models if _version(model["minimal_client_version"]) <= client]}


@route("GET", "api.openai.com/v1/models")
async def api_models(request):
    catalog = request.standin.catalog
    if request.login == API_KEY:
        names = sorted(catalog.api_fast | catalog.api_flex)
        models = [{"id": name, "object": "model", "created": 0, "owned_by": "openai"} for name in names]
        return {"object": "list", "data": models}
    shown = ("slug", "display_name", "visibility")
    return {"models": [{key: model[key] for key in shown} for model in catalog.models.values()]}


@route("GET", "chatgpt.com/backend-api/wham/accounts/check")
async def account_check(request):
    account = {
        "id": request.account,
        "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT",
    }
    return {"accounts": [account]}
