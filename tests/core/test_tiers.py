from datetime import UTC, datetime

import pytest

from pitap.core.models import Capabilities
from pitap.core.settings import Settings
from pitap.core.tiers import choose, decide

CATALOG = {
    "gpt-7": Capabilities(frozenset({"priority", "ultrafast"}), True),
    "gpt-5.5": Capabilities(frozenset(), True),
}


@pytest.mark.parametrize(
    ("tier", "login", "host", "model", "active"),
    [
        ("fast", "codex", "chatgpt.com", "gpt-6.3-astra", True),
        ("fast", "codex", "chatgpt.com", "gpt-7", True),
        ("fast", "codex", "chatgpt.com", "gpt-5.5", False),
        ("fast", "codex", "chatgpt.com", "gpt-daybreak-red-latest", False),
        ("fast", "api_key", "api.openai.com", "gpt-7", False),
        ("fast", "api_key", "api.openai.com", "gpt-4o-2024-05-13", True),
        ("flex", "api_key", "api.openai.com", "gpt-4o", False),
        ("flex", "chatgpt", "api.openai.com", "gpt-6.1-sol", False),
        ("ultrafast", "codex", "chatgpt.com", "gpt-7", True),
        ("ultrafast", "codex", "chatgpt.com", "gpt-6-astra", False),
        ("ultrafast", "api_key", "us.api.openai.com", "gpt-6-astra", True),
        ("ultrafast", "api_key", "eu.api.openai.com", "gpt-6-astra", False),
        ("ultrafast", "api_key", "eu.api.openai.com", "gpt-6.1-sol", True),
    ],
)
def test_gates(tier, login, host, model, active):
    decision = decide(tier, login, host, model, Settings(), CATALOG)
    assert (decision.requested, decision.active, decision.inactive is None) == (tier, active, active)


def test_a_project_cannot_be_dearer_than_a_temporary_tier():
    own = Settings(tier="fast", temporary={"tier": "flex", "until": datetime.fromtimestamp(100, UTC)})
    assert [choose(None, "standard", own, now).tier for now in (99, 100)] == ["flex", "standard"]
