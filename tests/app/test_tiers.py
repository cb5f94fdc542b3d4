from datetime import UTC, datetime

import pytest

from pitap.app.models import Capabilities
from pitap.app.tiers.policy import choose, decide
from pitap.settings import Settings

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
        ("fast", "api_key", "api.openai.com", "gpt-6.2-sol", True),
        ("fast", "api_key", "api.openai.com", "gpt-7", True),
        ("fast", "chatgpt", "api.openai.com", "gpt-7", True),
        ("fast", "api_key", "eu.api.openai.com", "gpt-6.2-sol", False),
        ("flex", "api_key", "api.openai.com", "gpt-7", True),
        ("flex", "chatgpt", "api.openai.com", "gpt-6.1-sol", False),
        ("ultrafast", "codex", "chatgpt.com", "gpt-7", True),
        ("ultrafast", "codex", "chatgpt.com", "gpt-6.2-sol", False),
        ("ultrafast", "api_key", "api.openai.com", "gpt-6.2-sol", True),
        ("ultrafast", "api_key", "api.openai.com", "gpt-6.3-astra", False),
        ("ultrafast", "api_key", "api.openai.com", "gpt-7", False),
    ],
)
def test_gates(tier, login, host, model, active):
    decision = decide(tier, login, host, model, Settings(), CATALOG)
    assert (decision.requested, decision.active, decision.inactive is None) == (tier, active, active)


def test_the_user_can_withhold_a_tier_or_give_ultrafast_its_price():
    def is_active(tier, **own):
        settings = Settings.model_validate({"models": {"gpt-6-astra": own}})
        return decide(tier, "api_key", "api.openai.com", "gpt-6-astra", settings, {}).active

    assert not is_active("fast", tiers=["flex"])
    assert not is_active("ultrafast", tiers=["ultrafast"])
    assert is_active("ultrafast", multipliers={"ultrafast": 6})


def test_a_project_cannot_be_dearer_than_a_temporary_tier():
    own = Settings(tier="fast", temporary={"tier": "flex", "until": datetime.fromtimestamp(100, UTC)})
    assert [choose(None, "standard", own, now).tier for now in (99, 100)] == ["flex", "standard"]
