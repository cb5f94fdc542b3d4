"""OpenAI's list prices as a small table, which is made once from the genai-prices package and kept on disk.

The package holds every provider's prices and an HTTP client, in 13 MB, so only a short-lived process
imports it. Nothing is fetched.
"""

import functools
import re
from contextlib import suppress
from typing import NamedTuple

import msgspec

import pitap
from pitap.store.paths import Paths
from pitap.util import worker
from pitap.util.files import write_atomically

_REMEMBERED_MODELS = 500
# Some gateways write a model's date as 20251211.
_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)\b")


class TokenRates(NamedTuple):
    """US dollars per million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float
    input_audio: float
    input_image: float
    output_audio: float

    @classmethod
    def filled(cls, input: float, output: float, **others: float | None) -> TokenRates:
        """Rates in which a kind of token that has no rate of its own costs as much as text."""
        as_text = cls(input, output, input, input, input, input, output)
        return as_text._replace(**{kind: rate for kind, rate in others.items() if rate is not None})

    def times(self, multiple: float) -> TokenRates:
        return TokenRates(*(rate * multiple for rate in self))


class Row(msgspec.Struct, array_like=True):
    """The rates from a day on, for a request with at least this much input. None if there are none."""

    # Counted from 1970.
    first_day: int
    least_input: int
    rates: TokenRates | None


class Model(msgspec.Struct):
    """One model's prices."""

    id: str
    # A regular expression that matches the start of each of its names.
    names: str
    # By tier. A later row overrides an earlier one.
    rows: dict[str, list[Row]]


class _Stored(msgspec.Struct):
    made_by: str
    models: list[Model]


@functools.cache
def models() -> list[Model]:
    """Every listed model. The first call after an upgrade takes half a second."""
    import importlib.metadata

    made_by = f"pitap {pitap.__version__}, genai-prices {importlib.metadata.version('genai-prices')}"
    file = Paths.from_environment().state / "prices.json"
    with suppress(OSError, msgspec.DecodeError):
        stored = msgspec.json.decode(file.read_bytes(), type=_Stored)
        if stored.made_by == made_by:
            return stored.models
    listed = worker.call(_read_package)
    with suppress(OSError):
        write_atomically(file, msgspec.json.encode(_Stored(made_by, listed)))
    return listed


def _read_package() -> list[Model]:
    from pitap.app.prices import package

    return package.models()


@functools.lru_cache(maxsize=_REMEMBERED_MODELS)
def find(name: str) -> Model | None:
    """The model that goes by this name."""
    name = name.lower()
    for spelling in (name, _COMPACT_DATE.sub(r"-\1-\2-\3", name)):
        for model in models():
            if re.match(model.names, spelling):
                return model
    return None
