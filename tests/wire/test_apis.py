import pytest

from pitap.wire.apis import paid_api


@pytest.mark.parametrize(
    ("host", "request_line", "api"),
    [
        ("api.openai.com", "POST /v1/responses?beta=true", "responses"),
        ("eu.api.openai.com", "POST /v1//chat/completions/", "chat"),
        ("api.openai.com", "POST /v1/%72esponses", "responses"),
        ("api.openai.com", "POST /v1/audio/speech", "audio"),
        ("api.openai.com", "POST /v1/batches", "job"),
        ("chatgpt.com", "POST /backend-api/codex/responses/compact", "compaction"),
        ("chatgpt.com", "POST /backend-api/codex/realtime/calls?intent=x", "voice_call"),
        ("api.openai.com", "GET /v1/chat/completions", None),
        ("api.openai.com", "POST /v1/responses/resp_1/cancel", None),
        ("api.openai.com", "POST /v1/responses/input_tokens", None),
        ("api.openai.com", "POST /v1/realtime/calls/call_1/hangup", None),
        ("chatgpt.com", "POST /backend-api/wham/usage", None),
    ],
)
def test_what_spends_is_known_and_what_stops_spending_is_free(host, request_line, api):
    assert paid_api(host, *request_line.split(), upgrade=False) == api
