import itertools
import re
from datetime import UTC, datetime, timedelta
from unittest import mock

import msgspec
import pytest
from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot

from pitap.app.prices import costs, lists, table
from pitap.app.prices.notes import price_note
from pitap.app.session import Session
from pitap.settings import Settings
from pitap.util import worker
from pitap.util.files import write_atomically
from pitap.wire.turn import Turn


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def turn(on="2027-01-09", **fields):
    usual = {"model": "gpt-6.2-sol", "login": "api_key", "input_tokens": 100_000, "output_tokens": 10_000}
    return Turn(day(on), **usual | fields)


def with_models(**models):
    return Settings.model_validate({"models": models})


@pytest.mark.parametrize(
    ("fields", "dollars"),
    [
        ({}, 0.3),
        ({"cached_tokens": 50_000, "cache_write_tokens": 10_000}, 0.08 + 0.005 + 0.025 + 0.1),
        ({"cache_write_tokens": 100_000, "cache_write_12h_tokens": 60_000}, 0.1 + 0.3 + 0.1),
        ({"input_tokens": 272_000}, 0.544 + 0.1),
        ({"input_tokens": 300_000}, 1.2 + 0.15),
        ({"input_tokens": 300_000, "tier_sent": "priority"}, 2.4 + 0.3),
        ({"tier_sent": "priority", "tier_echoed": "default", "login": "codex"}, 0.6),
        ({"tier_sent": "priority", "tier_echoed": "default", "login": "chatgpt"}, 0.6),
        ({"tier_sent": "priority", "tier_echoed": "default"}, 0.3),
        ({"tier_sent": "priority", "tier_echoed": "auto"}, 0.6),
        ({"tier_echoed": "priority"}, 0.6),
        ({"tier_echoed": "scale"}, None),
        ({"tier_sent": "ultrafast", "on": "2027-02-28T23:59"}, 0.9),
        ({"tier_sent": "ultrafast", "on": "2027-03-01"}, 1.8),
        ({"model": "gpt-5.6-sol", "on": "2026-11-30"}, 0.6),
        ({"model": "gpt-5.6-sol", "on": "2026-12-01"}, 0.8),
        ({"model": "gpt-4.1", "tier_sent": "priority"}, 0.35 + 0.14),
        ({"model": "gpt-5.5-2026-04-23", "tier_sent": "priority"}, 0.8 * 2.5),
        ({"model": "gpt-5.5", "tier_sent": "flex"}, 0.4),
        ({"model": "gpt-6-luna", "tier_sent": "ultrafast"}, None),
        ({"model": "gpt-audio", "input_audio_tokens": 50_000, "output_audio_tokens": 5000}, 1.725 + 0.37),
        ({"model": "gpt-image-1.5", "input_image_tokens": 50_000}, 0.25 + 0.4 + 0.32),
        ({"model": "text-embedding-3-small", "output_tokens": 0}, 0.002),
        ({"model": "tts-1"}, None),
        ({"model": "gpt-99"}, None),
        ({"output_tokens": None}, None),
    ],
)
def test_listed_prices(fields, dollars):
    assert costs.cost(turn(**fields), Settings()) == pytest.approx(dollars)


def test_the_users_prices_win():
    own = {"price": {"input": 1, "output": 0}, "multipliers": {"fast": 3}}
    settings = with_models(**{"openai/gpt-6.2-sol": own})
    fast = turn(input_tokens=1_000_000, tier_sent="priority")
    costs.settle(fast, settings)
    assert (fast.cost_usd, fast.price_multiple) == (3, 3)
    assert costs.cost(turn(login="codex"), settings) == pytest.approx(0.3)


def test_half_an_override_takes_the_other_half_from_the_list():
    settings = with_models(
        **{"gpt-4.1": {"price": {"input": 10, "output": 0}}, "gpt-6-astra": {"multipliers": {"ultrafast": 6}}}
    )
    assert costs.cost(turn(model="gpt-4.1", tier_sent="priority"), settings) == pytest.approx(1.75)
    assert costs.cost(turn(model="gpt-6-astra", tier_sent="ultrafast"), settings) == pytest.approx(9)


def test_pis_catalog_prices_only_what_the_package_lacks(monkeypatch):
    monkeypatch.setattr(lists, "_pi_costs", {})
    long = {"inputTokensAbove": 200_000, "input": 2, "output": 0.1}
    cost = msgspec.convert({"input": 1, "output": 10, "cacheWrite": 0, "tiers": [long]}, lists.PiCost)
    lists.learn_from_pi("api_key", "gpt-99", cost)
    lists.learn_from_pi("api_key", "gpt-6.2-sol", cost)
    lists.learn_from_pi("api_key", "gpt-unpriced", lists.PiCost(0, 0, 0, 0))

    def dollars(**fields):
        return costs.cost(turn(**fields), Settings())

    assert dollars(model="gpt-99", cache_write_tokens=50_000) == pytest.approx(0.2)
    assert dollars(model="gpt-99", tier_sent="priority") == pytest.approx(0.4)
    assert dollars(model="gpt-99", input_tokens=300_000) == pytest.approx(0.601)
    assert dollars(model="gpt-99", tier_sent="ultrafast") is None
    assert dollars(model="gpt-6.2-sol") == pytest.approx(0.3)
    assert dollars(model="gpt-unpriced") is None


@pytest.mark.parametrize(("date", "multiple"), [("2027-02-28", "3x"), ("2027-03-01", "6x")])
def test_ultrafast_is_quoted_at_the_price_of_the_day(monkeypatch, date, multiple):
    monkeypatch.setattr("time.time", lambda: day(date))
    session = Session("one", login="api_key", model="gpt-6.2-sol")
    assert f"costs {multiple} the API price on gpt-6.2-sol," in price_note("ultrafast", Settings(), session)
    anywhere = price_note("ultrafast", with_models(**{"openai/gpt-7": {"multipliers": {"ultrafast": 9}}}))
    assert anywhere.startswith(f"Ultrafast costs {multiple} the API price on gpt-6.2-astra and gpt-6.2-sol")
    assert "9x the API price on gpt-7" in anywhere


def test_the_table_knows_each_name_as_the_package_does():
    provider = get_snapshot().find_provider(None, "openai", None)
    words = set(re.findall(r"'([\w.:-]+)'", repr([model.match for model in provider.models])))
    forms = ("{}", "{}-2026-10-12", "{}-20261012", "{}-mini", "ft:{}:acme", "my-{}")
    for name in (form.format(word) for word in words for form in forms):
        expected = provider.find_model(name)
        found = table.find(name.upper())
        assert (found and found.id) == (expected and expected.id), name


def test_the_table_has_the_package_s_prices_on_every_day_and_at_every_size():
    provider = get_snapshot().find_provider(None, "openai", None)
    dates = set(re.findall(r"date\((\d+), (\d+), (\d+)\)", repr(provider.models)))
    midnights = [datetime(*map(int, date), tzinfo=UTC) for date in dates]
    moments = [*midnights, *(midnight - timedelta(seconds=1) for midnight in midnights)]
    compared = 0
    for model, at, tokens in itertools.product(provider.models, moments, (272_000, 272_001)):
        if table.find(model.id) is None or not model.get_prices(at).input_mtok:
            continue
        listed = provider.find_model(model.id)
        expected = listed.calc_price(Usage(input_tokens=tokens), provider, genai_request_timestamp=at)
        rates = lists.published(model.id, "standard", at.timestamp(), tokens)
        assert rates.input * tokens / 1e6 == pytest.approx(float(expected.input_price)), (model.id, at)
        compared += 1
    assert compared > 1000


@pytest.mark.parametrize("stale", [b'{"made_by": "pitap 0.0.1", "models": []}', b'{"made_by": "pi'])
def test_a_stale_or_damaged_table_is_made_again(inside, stale):
    file = inside.pitap_home / "prices.json"
    write_atomically(file, stale)
    read_afresh = table.models.__wrapped__
    models = read_afresh()
    assert "gpt-6.2-sol" in [model.id for model in models]
    with mock.patch.object(worker, "call", side_effect=AssertionError("the table was not kept")):
        assert read_afresh() == models
