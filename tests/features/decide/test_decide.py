import pytest

from pitap.util.errors import UsageError
from tests.standin import SIGNIN, Status
from tests.standin.endpoints.decisions import OPENROUTER_KEY, TYPESAFE_KEY

pytestmark = pytest.mark.anyio
KEYS = {"TYPESAFE_API_KEY": TYPESAFE_KEY, "OPENROUTER_API_KEY": OPENROUTER_KEY}
FLAKY = {"type": "bool", "instructions": "Transient?", "criteria": {"true": "Yes", "false": "No"}}
QUESTIONS = {
    "flaky": FLAKY,
    "route": {"type": "choice", "instructions": "Cause?", "criteria": {"env": "Environment", "code": ""}},
    "risk": {"type": "score", "instructions": "Risk?", "criteria": ["low", "high"]},
}


async def decide(kit, classifier="openai/gpt-6-luna", **arguments):
    await kit.set(decide__enabled=True, decide__model=classifier)
    return await kit.call(
        "openai_decide", {"state": {"log": "é", "x": None}, "questions": QUESTIONS} | arguments, environ=KEYS
    )


@pytest.mark.parametrize(
    ("classifier", "cost"),
    [
        ("openai/gpt-6-luna", 0.000009),
        ("typesafe/jev-latest", None),
        ("openrouter/typesafe/jev-1.13", 0.000004),
    ],
)
async def test_every_provider_gives_one_shape(kit, classifier, cost):
    result = await decide(kit, classifier)
    provider, _, model = classifier.partition("/")
    assert result.data == {
        "status": "ok",
        "provider": provider,
        "model": model,
        "answers": {
            "flaky": {"type": "bool", "probability": 0.8},
            "route": {
                "type": "choice",
                "choice": "env",
                "probabilities": {"env": 0.9, "code": 0.1},
                "confidence": 0.7,
            },
            "risk": {"type": "score", "score": 0.25, "confidence": 0.5},
        },
        "usage": {"input_tokens": 90, "output_tokens": 0, "cost_usd": cost},
    }
    assert [(turn.kind, turn.cost_usd) for turn in await kit.ledger()] == [("openai_decide", cost)]
    assert "flaky  80% likely to be true" in await kit.card("openai_decide", result)


async def test_the_request_to_openai(kit, standin):
    await decide(kit, questions=QUESTIONS | {"flaky": FLAKY | {"type": " Bool"}})
    body = standin.requests[0].body
    assert body["input"] == '{"log":"é","x":null}'
    assert body["questions"][0]["instructions"] == "Transient?\n\nTrue means: Yes\nFalse means: No"
    assert body["questions"][1]["choices"] == [
        {"value": "env", "description": "Environment"},
        {"value": "code"},
    ]


async def test_a_refusal_fails_the_call_and_keeps_the_usage(kit):
    result = await decide(kit, questions={"a": FLAKY, "b": FLAKY | {"instructions": "Something forbidden"}})
    assert (result.is_error, result.data["status"], "answers" in result.data) == (True, "error", False)
    assert "refused to answer 'b'" in result.text
    assert (result.turn.outcome, result.turn.input_tokens, result.turn.cost_usd) == ("failed", 90, 0.000009)


@pytest.mark.parametrize(
    "fault",
    [
        Status.error(400, "Your state said SECRET", code="SECRET"),
        Status(504, "<html>SECRET</html>"),
        Status(200, {"answers": [{"type": "choice", "name": "route", "choice": "SECRET", "confidence": 1}]}),
    ],
)
async def test_the_providers_text_is_withheld_and_nothing_is_retried(kit, standin, fault):
    standin.fail("/decisions", fault)
    result = await decide(kit, questions={"route": QUESTIONS["route"]})
    assert result.is_error
    assert "SECRET" not in repr(result)
    assert len(standin.requests) == 1


async def test_no_provider_or_login_is_picked_for_the_user(kit, standin):
    result = await kit.call("openai_decide", {"state": {}, "questions": QUESTIONS}, is_user=True)
    assert "No classifier is chosen" in result.data["error"]
    kit.world.login(SIGNIN)
    assert "needs the API key" in (await decide(kit)).data["error"]
    assert not standin.requests


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"model": "typesafe/jev-latest"}, "no such parameter"),
        ({"state": []}, "state"),
        ({"state": {"x": float("nan")}}, "cannot carry"),
        ({"state": {"log": "é" * 33_000}}, "limit is 65,536"),
        ({"questions": {"a": {"type": "maybe"}}}, "must be bool, choice or score"),
        ({"questions": {}}, "at least 1"),
        ({"questions": {str(n): FLAKY for n in range(33)}}, "at most 32"),
        ({"questions": {"a": QUESTIONS["risk"] | {"criteria": ["one"]}}}, "at least 2"),
        (
            {"questions": {"a": QUESTIONS["route"] | {"criteria": dict.fromkeys(map(str, range(65)), "")}}},
            "at most 64",
        ),
    ],
)
async def test_bounds(kit, standin, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        await decide(kit, **arguments)
    assert not standin.requests
