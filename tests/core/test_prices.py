import pytest

from pitap.core.prices import cost
from pitap.core.settings import Settings
from pitap.core.turn import Turn


def turn(model="gpt-6.1-sol", **fields):
    return Turn(
        0, **{"model": model, "login": "api_key", "input_tokens": 100_000, "output_tokens": 10_000} | fields
    )


@pytest.mark.parametrize(
    ("fields", "dollars"),
    [
        ({}, 0.3),
        ({"cached_tokens": 50_000, "cache_write_tokens": 10_000}, 0.08 + 0.005 + 0.025 + 0.1),
        ({"input_tokens": 272_000}, 0.544 + 0.1),
        ({"input_tokens": 300_000}, 1.2 + 0.15),
        ({"tier_sent": "priority", "tier_echoed": "default", "login": "codex"}, 0.6),
        ({"tier_echoed": "priority"}, 0.6),
        ({"model": "gpt-5.5-2026-04-23", "tier_sent": "priority"}, 0.8 * 2.5),
        ({"model": "gpt-6-luna", "tier_sent": "ultrafast"}, None),
        ({"model": "gpt-99"}, None),
        ({"output_tokens": None}, None),
    ],
)
def test_bundled_prices(fields, dollars):
    assert cost(turn(**fields), Settings()) == pytest.approx(dollars)


def test_the_users_prices_win():
    own = {"price": {"input": 1, "output": 0}, "multipliers": {"fast": 3}}
    settings = Settings.model_validate({"models": {"openai/gpt-6.1-sol": own}})
    assert cost(turn(input_tokens=1_000_000, tier_sent="priority"), settings) == 3
    assert cost(turn(login="codex"), settings) == pytest.approx(0.3)
