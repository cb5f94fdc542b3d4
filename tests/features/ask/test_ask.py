import base64
from pathlib import Path

import pytest

from pitap.app.session import Session
from pitap.backend.errors import LoginMissing
from pitap.util.errors import UsageError
from tests.standin import CODEX, SIGNIN, Close, Cut, Event, Reply, Usage, message, reasoning
from tests.standin.endpoints.images import picture

pytestmark = pytest.mark.anyio


def ask(kit, session=None, **arguments):
    return kit.call("codex_ask", {"prompt": "Why?"} | arguments, is_user=True, session=session)


@pytest.mark.parametrize(("login", "provider"), [(CODEX, "openai-codex"), (SIGNIN, "openai")])
async def test_text_and_vision_on_either_subscription(kit, standin, login, provider):
    kit.world.login(login)
    Path("a.png").write_bytes(picture())
    standin.reply(Reply(reasoning("hm"), "One two.", "Three.", usage=Usage(1000, 100), content_type=None))
    options = {"effort": "minimal", "detail": "high", "image_detail": "low", "max_output_tokens": 99}
    result = await ask(kit, model=f"{provider}/gpt-6.1-sol", images=["a.png"], **options)
    (turn,) = standin.turns
    assert (turn.login, turn.prompt) == (login, "Why?")
    assert (turn.body["reasoning"], turn.body["text"]) == ({"effort": "low"}, {"verbosity": "high"})
    assert turn.body.get("max_output_tokens") == (99 if login == CODEX else None)
    assert turn.body["input"][1]["content"][1] == {
        "type": "input_image",
        "image_url": f"data:image/png;base64,{base64.b64encode(picture()).decode()}",
        "detail": "low",
    }
    assert "".join(step.text for step in kit.progress if step.is_delta) == "One two.\n\nThree."
    assert (result.data["answer"], result.is_error) == ("One two.\n\nThree.", False)
    (row,) = await kit.ledger()
    assert (row.kind, row.outcome, row.cost_usd, row.cost_is_equivalent) == (
        "codex_ask",
        "completed",
        0.003,
        True,
    )


async def test_the_model_comes_from_the_session_then_pi_then_the_catalog(kit, standin):
    kit.world.login(SIGNIN)
    standin.catalog.add("hidden", priority=-1, visibility="hide")
    standin.catalog.add("gpt-7", priority=0)
    await ask(kit)
    kit.world.pi_settings(defaultProvider="openai", defaultModel="gpt-6-luna")
    await ask(kit, Session("s", login=None, model="claude"))
    await ask(kit, Session("s", login="codex", model="gpt-6-sol"))
    used = [(turn.login, turn.body["model"]) for turn in standin.turns]
    assert used == [(CODEX, "gpt-7"), (SIGNIN, "gpt-6-luna"), (CODEX, "gpt-6-sol")]


@pytest.mark.parametrize("model", [None, "gpt-6.1-sol", "openai/gpt-6.1-sol", "openai-codex/gpt-6.1-sol"])
async def test_an_api_key_is_never_used(kit, standin, model):
    kit.world.logout(CODEX)
    kit.world.pi_settings(defaultProvider="openai", defaultModel="gpt-6-luna")
    with pytest.raises(LoginMissing, match="/login"):
        await ask(kit, Session("s", login="api_key", model="gpt-6-luna"), model=model)
    assert not standin.requests


async def test_no_model_is_made_up_for_the_sign_in(kit):
    kit.world.logout()
    kit.world.login(SIGNIN)
    with pytest.raises(UsageError, match="No model is chosen"):
        await ask(kit)


async def test_the_sessions_tier_and_the_answer_detail_apply(kit, standin):
    await kit.set(verbosity="medium")
    session = kit.hub.sessions.touch("s")
    session.login, session.model, session.tier = "codex", "gpt-6-sol", "fast"
    result = await ask(kit, session, model="gpt-6.1-sol")
    (turn,) = standin.turns
    assert (turn.body["service_tier"], turn.body["text"]) == ("priority", {"verbosity": "medium"})
    assert turn.headers["x-codex-routing-hint"] == "model=gpt-6.1-sol;tier=priority"
    assert (result.turn.tier_sent, result.turn.session, session.model) == ("priority", "s", "gpt-6-sol")
    session.tier = "flex"
    assert "flex is requested but inactive" in (await ask(kit, session)).text
    assert "service_tier" not in standin.turns[1].body


async def test_an_answer_without_deltas(kit, standin):
    standin.reply(Reply(Event({"type": "response.output_item.done", "item": message("Whole\x1b[2J.")})))
    assert (await ask(kit, model="gpt-6-sol")).text == "Whole[2J."


@pytest.mark.parametrize(
    ("reply", "outcome", "cause"),
    [
        (Reply("So far", end="incomplete"), "incomplete", "max_output_tokens"),
        (Reply("So far", end="failed"), "failed", "The model failed to answer"),
        (Reply("So far", Event({"type": "error", "code": "x", "message": "Oh no"})), "failed", "Oh no"),
        (Reply("So far", Close()), "cut", "ended before"),
        (Reply("So far", Cut()), "cut", "broke before"),
    ],
)
async def test_a_failure_after_status_200_keeps_what_arrived(kit, standin, reply, outcome, cause):
    standin.reply(reply)
    result = await ask(kit, model="gpt-6-sol")
    assert (result.is_error, result.data["answer"], result.turn.outcome) == (True, "So far", outcome)
    assert cause in result.text
    assert cause in await kit.card("codex_ask", result, width=200)
    assert len(standin.turns) == 1


@pytest.mark.parametrize(("login", "provider"), [(CODEX, "openai-codex"), (SIGNIN, "openai")])
async def test_a_rejected_tier_is_dropped_and_not_sent_again(kit, standin, login, provider):
    kit.world.login(login)
    await kit.set(tier="fast")
    result = await ask(kit, model=f"{provider}/gpt-99")
    assert (result.turn.outcome, result.turn.tier_sent, result.turn.status) == ("completed", None, 200)
    assert "OpenAI rejected it for gpt-99" in result.text
    await ask(kit, model=f"{provider}/gpt-99")
    assert [turn.body.get("service_tier") for turn in standin.turns] == ["priority", None, None]
    assert "x-codex-routing-hint" not in standin.turns[1].headers
