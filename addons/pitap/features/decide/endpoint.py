"""The two classifier protocols: OpenAI's Decisions, and the System One protocol of TypeSafe's Jev."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NotRequired, TypedDict

from pitap.backend.credentials import Credential, Credentials
from pitap.backend.errors import BadAnswer
from pitap.util.errors import UsageError
from pitap.util.fields import member, number, objects
from pitap.wire.identity import Identity

if TYPE_CHECKING:
    from pitap.backend.client import Client


class _Provider(NamedTuple):
    url: str
    # The variable that may hold its key.
    variable: str


_PROVIDERS = {
    "openai": _Provider("https://api.openai.com/v1/decisions", "OPENAI_API_KEY"),
    "typesafe": _Provider("https://api.typesafe.ai/v1/systemone", "TYPESAFE_API_KEY"),
    "openrouter": _Provider("https://openrouter.ai/api/v1/systemone", "OPENROUTER_API_KEY"),
}
MODELS = (
    "openai/gpt-6-luna",
    "typesafe/jev-latest",
    "openrouter/~typesafe/jev-latest",
    "openrouter/typesafe/jev-1.13",
    "openrouter/typesafe/jev-1.14",
    "openrouter/typesafe/jev-1.16",
)
# What the two protocols and pi call the answer to each type of question.
_ANSWER_TYPES = {"bool": ("predicate", "noul", "bool"), "choice": ("choice",), "score": ("score",)}
_NAME = re.compile(r"[\w.-]{1,60}/[\w~@][\w./:~@+-]{0,199}", re.ASCII)
_MAX_ANSWER = 2**20
_OPENAI_PER_TOKEN = 0.10 / 1e6

# By name, each with `type`, `instructions` and `criteria`.
type Questions = Mapping[str, Mapping[str, Any]]


class Answer(TypedDict):
    """The answer to one question. Its type decides which of the other members it has."""

    type: Literal["bool", "choice", "score"]
    probability: NotRequired[float]
    choice: NotRequired[str]
    probabilities: NotRequired[dict[str, float]]
    score: NotRequired[float]
    confidence: NotRequired[float]


@dataclass(frozen=True)
class Classifier:
    """A model that answers typed questions, and the protocol that its provider speaks."""

    provider: str
    model: str

    @classmethod
    def split(cls, name: str) -> Classifier:
        """The parts of `provider/model`, unchecked."""
        provider, _, model = name.strip().partition("/")
        return cls(provider.lower(), model)

    @classmethod
    def named(cls, name: str) -> Classifier:
        """Any well-formed name, so that a newer model needs no new pitap."""
        if not _NAME.fullmatch(name.strip()):
            raise UsageError(
                f"{name[:80]!r} is not a classifier. Write provider/model. `pitap decide models` lists some."
            )
        return cls.split(name)

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def needs_pi(self) -> bool:
        """Whether its provider is one that pitap cannot call itself. See `through_pi`."""
        return self.provider not in _PROVIDERS

    @property
    def url(self) -> str:
        return _PROVIDERS[self.provider].url

    @property
    def variable(self) -> str | None:
        """The variable that may hold its key, if pitap calls it itself."""
        if self.needs_pi:
            return None
        return _PROVIDERS[self.provider].variable

    async def credential(self, credentials: Credentials, identity: Identity) -> Credential:
        """The caller's key for this classifier's provider."""
        if self.provider == "openai":
            return await credentials.of(identity, "api_key")
        return await credentials.key_of(identity, self.provider, _PROVIDERS[self.provider].variable)

    async def request(
        self, client: Client, credential: Credential, state: object, questions: Questions, timeout: float
    ) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model}
        if self.provider == "openai":
            body["input"] = json.dumps(state, ensure_ascii=False, separators=(",", ":"))
            body["questions"] = [_for_openai(name, question) for name, question in questions.items()]
        else:
            body["state"] = state
            body["questions"] = {name: _for_system_one(question) for name, question in questions.items()}
        answer = await client.request(
            "POST", self.url, credential, json=body, timeout=timeout, limit=_MAX_ANSWER, quote_errors=False
        )
        return await answer.json()

    def cost(self, usage: Mapping[str, Any]) -> float | None:
        """A call's cost in dollars, if it is known.

        TypeSafe publishes no price. With the user's own key behind it, OpenRouter reports only its fee.
        """
        if self.provider == "openai":
            tokens = number(usage.get("input_tokens"))
            return None if tokens is None else round(tokens * _OPENAI_PER_TOKEN, 10)
        return None if usage.get("is_byok") else number(usage.get("cost"))

    def answers(self, document: Mapping[str, Any], questions: Questions) -> dict[str, Answer]:
        """One for each question, or else BadAnswer."""
        given = member(document, "answers") or {
            str(answer.get("name")): answer for answer in objects(document.get("answers"))
        }
        return {
            name: self._answer(name, question, member(given, name)) for name, question in questions.items()
        }

    def _answer(self, name: str, question: Mapping[str, Any], given: dict[str, Any]) -> Answer:
        if given.get("type") == "refusal":
            raise BadAnswer(f"{self} refused to answer {name!r}.", code="refusal")
        unusable = BadAnswer(f"{self} gave no usable answer to {name!r}.")

        def amount(value: object, highest: float = 1) -> float:
            found = number(value)
            if found is None or not -1e-6 <= found <= highest + 1e-6:
                raise unusable
            return found

        kind = question["type"]
        criteria = question.get("criteria", ())
        if given.get("type") not in _ANSWER_TYPES[kind]:
            raise unusable
        if kind == "bool":
            return {"type": "bool", "probability": amount(given.get("probability", given.get("noul")))}
        confidence = amount(given.get("confidence"))
        if kind == "score":
            return {
                "type": "score",
                "score": amount(given.get("score"), len(criteria)),
                "confidence": confidence,
            }
        odds = member(given, "probabilities") or {
            str(item.get("value")): item.get("probability") for item in objects(given.get("probabilities"))
        }
        choice = given.get("choice")
        if not isinstance(choice, str) or choice not in criteria:
            raise unusable
        probabilities = {label: amount(odds[label]) for label in criteria if label in odds}
        return {"type": "choice", "choice": choice, "probabilities": probabilities, "confidence": confidence}


def _for_system_one(question: Mapping[str, Any]) -> Mapping[str, Any]:
    if question["type"] == "bool":
        return {**question, "type": "noul"}
    return question


def _for_openai(name: str, question: Mapping[str, Any]) -> dict[str, Any]:
    instructions = question["instructions"]
    criteria = question.get("criteria")
    common = {"type": question["type"], "name": name, "instructions": instructions}
    if question["type"] == "bool":
        if criteria:
            instructions += f"\n\nTrue means: {criteria['true']}\nFalse means: {criteria['false']}"
        return {**common, "type": "predicate", "instructions": instructions}
    if question["type"] == "score":
        return {**common, "levels": [{"label": label} for label in question["criteria"]]}
    choices = [
        {"value": value, "description": meaning} if meaning else {"value": value}
        for value, meaning in question["criteria"].items()
    ]
    return {**common, "choices": choices}
