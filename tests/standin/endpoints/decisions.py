"""OpenAI's Decisions, and the System One protocol at TypeSafe and OpenRouter.

A question whose instructions hold the word "forbidden" is refused by OpenAI.
"""

from ..faults import Status
from ..logins import API_KEY
from ..routing import route

TYPESAFE_KEY = "typesafe-invented"
OPENROUTER_KEY = "openrouter-invented"


def _require(condition, what):
    if not condition:
        raise Status.error(400, f"Invalid {what}.")


def _odds(values):
    return {value: 0.9 if index == 0 else 0.1 / (len(values) - 1) for index, value in enumerate(values)}


def _decision(question):
    kind, name = question.get("type"), question.get("name")
    options = {"predicate": set(), "choice": {"choices"}, "score": {"levels"}}.get(kind)
    _require(
        options is not None and question.keys() == {"type", "name", "instructions", *options}, "question"
    )
    if "forbidden" in question["instructions"]:
        return {"type": "refusal", "name": name}
    if kind == "predicate":
        return {"type": kind, "name": name, "probability": 0.8}
    if kind == "score":
        _require(
            len(question["levels"]) >= 2 and all("label" in level for level in question["levels"]), "levels"
        )
        return {"type": kind, "name": name, "score": 0.25, "confidence": 0.5, "probabilities": []}
    values = [choice["value"] for choice in question["choices"]]
    _require(2 <= len(set(values)) == len(values) <= 255, "choices")
    odds = [{"value": value, "probability": chance} for value, chance in _odds(values).items()]
    return {"type": kind, "name": name, "choice": values[0], "confidence": 0.7, "probabilities": odds}


@route("POST", "api.openai.com/v1/decisions", logins=[API_KEY])
async def decisions(request):
    body = request.body
    _require(isinstance(body, dict) and body.keys() == {"model", "input", "questions"}, "body")
    _require(body["model"] == "gpt-6-luna", "model")
    _require(isinstance(body["input"], str | list), "input")
    _require(isinstance(body["questions"], list) and 1 <= len(body["questions"]) <= 400, "questions")
    usage = {"input_tokens": 90, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 0}
    return {"model": body["model"], "answers": list(map(_decision, body["questions"])), "usage": usage}


def _judgment(question):
    kind, criteria = question.get("type"), question.get("criteria")
    _require(
        isinstance(criteria, {"noul": dict | None, "choice": dict, "score": list}.get(kind, ())), "question"
    )
    if kind == "noul":
        return {"type": kind, "noul": 0.8}
    if kind == "score":
        return {"type": kind, "score": 0.25, "confidence": 0.5}
    return {"type": kind, "choice": next(iter(criteria)), "confidence": 0.7, "probabilities": _odds(criteria)}


def _system_one(request, key, **usage):
    if request.token != key:
        raise Status(401, {"detail": "Invalid API key"})
    body = request.body
    _require(isinstance(body, dict) and body.keys() == {"model", "state", "questions"}, "body")
    _require(isinstance(body["questions"], dict), "questions")
    answers = {name: _judgment(question) for name, question in body["questions"].items()}
    return {"answers": answers, "usage": {"input_tokens": 90, "output_tokens": 0, **usage}}


@route("POST", "api.typesafe.ai/v1/systemone", logins=())
async def typesafe(request):
    return _system_one(request, TYPESAFE_KEY)


@route("POST", "openrouter.ai/api/v1/systemone", logins=())
async def openrouter(request):
    return _system_one(request, OPENROUTER_KEY, cost=0.000004, is_byok=False)
