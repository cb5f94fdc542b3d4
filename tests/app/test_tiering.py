"""What follows when OpenAI rejects a tier."""

import json
import time

import pytest

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.tiers.rejected import KEPT_SECONDS, RejectedTiers
from pitap.app.tiers.tiering import Tiering
from pitap.store.paths import Paths
from pitap.wire.payload import Payload
from pitap.wire.turn import Origin

pytestmark = pytest.mark.anyio

ORIGIN = Origin("api.openai.com", "api_key", "pi", "sse", session="s")
INVALID = {"error": {"message": "Invalid value.", "param": "service_tier", "code": "invalid_value"}}


def edited(hub, model="gpt-7", **members):
    payload = Payload(json.dumps({"model": model, **members}).encode())
    draft = Draft(payload, ORIGIN, None, hub.settings.get(), model)
    hub.service(Tiering).edit_tier(draft)
    return draft


def is_rejection(hub, draft, answer=INVALID, status=400):
    return hub.service(Tiering).tier_rejected(draft, json.dumps(answer).encode(), status)


@pytest.fixture
async def hub(tmp_path):
    async with Hub(Paths(tmp_path, tmp_path)) as hub:
        await hub.change_settings({"tier": "fast"})
        yield hub


@pytest.mark.parametrize(
    ("answer", "status", "expected"),
    [
        (INVALID, 400, True),
        ({"type": "error", "status": 400, **INVALID}, None, True),
        ({"detail": "Unsupported service_tier: priority"}, 400, True),
        ({"error": {"message": "The service tier 'priority' is not available for this model."}}, 400, True),
        ({"type": "error", "status": 429, **INVALID}, None, False),
        (INVALID, 503, False),
        ({"error": {"message": "Invalid input: 'invalid service_tier'.", "param": "input"}}, 400, False),
        ({"detail": "Store must be set to false"}, 400, False),
        ("not an object", 400, False),
    ],
)
async def test_only_a_rejection_of_the_tier_counts(hub, answer, status, expected):
    assert is_rejection(hub, edited(hub), answer, status) is expected
    assert ("service_tier" not in edited(hub).updates) is expected


async def test_a_tier_that_the_client_asked_for_is_the_clients_affair(hub):
    assert not is_rejection(hub, edited(hub, service_tier="priority"))


async def test_it_is_said_once_and_remembered_for_a_day_or_until_chosen_again(hub, monkeypatch):
    notices = []
    hub.hooks.notice.connect(notices.append)
    first = edited(hub)
    simultaneous = edited(hub)
    assert is_rejection(hub, first)
    assert is_rejection(hub, simultaneous)
    assert ["rejected Fast for gpt-7" in notice.text for notice in notices] == [True]
    assert "service_tier" in edited(hub, "gpt-8").updates

    await hub.service(RejectedTiers).save()
    async with Hub(hub.paths) as restarted:
        assert "OpenAI rejected it for gpt-7" in edited(restarted).notes[0]
        tomorrow = time.time() + KEPT_SECONDS
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: tomorrow)
            assert "service_tier" in edited(restarted).updates
        await restarted.service(RejectedTiers).forget("fast")
        assert "service_tier" in edited(restarted).updates
