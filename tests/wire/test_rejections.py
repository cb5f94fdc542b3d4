import pytest

from pitap.features.native.profiles import EDITS
from pitap.wire.rejections import Failure
from tests.support.client import encode

NO_SEARCH = "Hosted tool 'web_search' is not supported with this model."


def error(message, **fields):
    return {"error": {"message": message, "type": "invalid_request_error"} | fields}


@pytest.mark.parametrize(
    ("status", "document", "feature"),
    [
        (400, error(NO_SEARCH, param="tools"), "hosted_search"),
        (422, error("No.", code="unknown_tool", param="web_search"), "hosted_search"),
        (400, {"detail": "Unsupported tool type: web_search."}, "hosted_search"),
        (200, {"type": "response.failed", "response": error(NO_SEARCH)}, "hosted_search"),
        (None, {"type": "error", "status": 501} | error("compaction_trigger is unsupported"), "compaction"),
        (200, {"type": "error", "code": "unsupported_value", "message": "No Responses Lite"}, "lite"),
        (400, error("Unsupported header x-openai-internal-codex-responses-lite"), "lite"),
        *((status, error(NO_SEARCH), None) for status in (401, 403, 429, 500, 503)),
        (None, {"type": "error", "status": 429} | error(NO_SEARCH), None),
        (200, error(NO_SEARCH, code="rate_limit_exceeded"), None),
        (404, {"detail": "Not Found"}, None),
        (400, error("web_search failed."), None),
        (400, error("Unsupported parameter: temperature"), None),
        (400, error("Unsupported for web_search", param="tools[0].search_context_size"), None),
        (400, error("Unsupported parameter: web_search.filters"), None),
        (400, error("Unsupported value: web_search_call.results", param="include[2]"), None),
        (400, [], None),
    ],
)
def test_only_an_explicit_rejection_counts(status, document, feature):
    failure = Failure.read(encode(document), status)
    assert list(filter(failure.rejects, EDITS)) == ([feature] if feature else [])
