"""The real Codex CLI and OpenAI's Python SDK under `pitap run`."""

import sys

import pytest

from tests.standin import API_KEY, CODEX
from tests.standin.replies import GREETING
from tests.support.client import MODEL
from tests.support.isolated import run_isolated

pytestmark = pytest.mark.e2e

SDK_SCRIPT = f"""
import openai

client = openai.OpenAI(max_retries=0)
print(client.responses.create(model="{MODEL}", input="Hello").output_text)
with client.responses.stream(model="{MODEL}", input="Hello") as stream:
    print(stream.get_final_response().output_text)
print(client.models.list().data[0].object)
"""


@pytest.mark.parametrize("login", [CODEX, API_KEY])
def test_codex_cli_is_edited_and_counted(login):
    run = run_isolated(login, "codex", "exec", "--skip-git-repo-check", "--model", MODEL, "Hello", turns=1)
    assert run["output"].strip() == GREETING
    # On a busy machine, Codex CLI may go without its prewarm.
    kinds = ["prewarm", "turn"]
    if run["upstream"][0]["body"].get("generate") is not False:
        kinds = ["turn"]
    sent = [(turn["status"], turn["body"]["service_tier"]) for turn in run["upstream"]]
    assert sent == [(200, "priority")] * len(kinds)
    if login == CODEX:
        assert run["upstream"][-1]["headers"]["x-codex-routing-hint"] == f"model={MODEL};tier=priority"
    rows = [(row["client"], row["login"], row["kind"], row["outcome"]) for row in run["ledger"]]
    assert rows == [("codex", login, kind, "completed") for kind in kinds]


def test_the_sdk_is_counted_and_left_unedited():
    run = run_isolated(API_KEY, sys.executable, "-c", SDK_SCRIPT, turns=2)
    assert run["output"].splitlines() == [GREETING, GREETING, "model"]
    assert ["service_tier" in turn["body"] for turn in run["upstream"]] == [False, False]
    rows = [(row["outcome"], row["output_tokens"], row["tier_sent"]) for row in run["ledger"]]
    assert rows == [("completed", 20, None)] * 2
