import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.wire import redact
from pitap.wire.redact_stream import masked_events


def invented(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


# Each secret, and the text that it stands in.
SECRETS = {
    "openai": ("sk-proj-" + invented(48), "{}"),
    "aws id": ("AKIA" + invented(16, string.ascii_uppercase + "234567"), "{}"),
    "aws secret": (invented(40), "aws_secret_access_key = {}"),
    "github": ("ghp_" + invented(36), "{}"),
    "database": (invented(11), "postgres://app:{}@db.internal/shop"),
    "variable": (invented(14), 'DB_PASSWORD="{}"'),
    "private key": (invented(64), "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----"),
}


@pytest.mark.parametrize("name", SECRETS)
@pytest.mark.parametrize("lead", [0, 32_755], ids=["at the start", "across two windows"])
def test_common_formats_are_masked_in_a_prompt_and_in_a_tools_arguments(name, lead):
    secret, around = SECRETS[name]
    prompt = f"{'a b ' * (lead // 4)}é\n{around.format(secret)}\nThe end"
    masked = redact.body(json.dumps({"input": prompt, "arguments": json.dumps({"text": prompt})}).encode())
    assert secret[-8:].encode() not in masked
    shown = json.loads(masked)
    assert shown["input"].endswith("\nThe end")
    assert json.loads(shown["arguments"])["text"].endswith("\nThe end")


def test_ordinary_code_is_shown_byte_for_byte():
    code = '<div class="sk-fading-circle-spinner-large">\npassword = get_password()\né'
    document = json.dumps({"input": code}, ensure_ascii=False, indent=1).encode()
    assert redact.body(document) == document


def responses_event(lane, piece):
    token = {"token": piece, "logprob": -1, "bytes": list(piece.encode())}
    return {"type": "response.output_text.delta", "output_index": lane, "delta": piece, "logprobs": [token]}


def chat_event(lane, piece):
    return {
        "choices": [
            {"index": 0, "delta": {"tool_calls": [{"index": lane, "function": {"arguments": piece}}]}}
        ]
    }


@given(st.sampled_from(list(SECRETS)), st.integers(1, 9), st.sampled_from([responses_event, chat_event]))
def test_a_secret_is_masked_however_it_is_cut_and_interleaved(name, size, event):
    secret, around = SECRETS[name]
    said = f"Use {around.format(secret)} now"
    parts = [said[start : start + size] for start in range(0, len(said), size)]
    stream = [json.dumps(event(lane, part)).encode() for part in parts for lane in (0, 1)]

    shown = [json.loads(each) for each in masked_events(stream)]
    if event is chat_event:
        texts = [each["choices"][0]["delta"]["tool_calls"][0]["function"]["arguments"] for each in shown]
    else:
        texts = [each["delta"] for each in shown]
        assert all(each["logprobs"] == [{"logprob": -1, "token": redact.MASK}] for each in shown)
    assert "".join(texts[::2]) == "".join(texts[1::2]) == redact.text(said)
    assert secret[-8:] not in redact.text(said)
