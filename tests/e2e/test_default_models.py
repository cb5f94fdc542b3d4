"""OpenAI renames these models without notice, and Codex CLI is the first to know."""

import pytest

from pitap.settings import Settings
from tests.standin.endpoints import voice
from tests.support.isolated import run_module_isolated

pytestmark = pytest.mark.e2e


def test_the_default_models_and_catalog_are_those_that_codex_cli_asks_for():
    asked = run_module_isolated("tests.support.codex_defaults")
    defaults = Settings()
    assert asked == {
        "voice": defaults.voice.model,
        "image": defaults.image.model,
        "catalog": defaults.usage.catalog_version,
    }
    assert asked["voice"] == voice.MODEL
