"""OpenAI renames these models without notice, and Codex CLI is the first to know."""

from pitap.core.settings import Settings
from tests.standin.endpoints import voice
from tests.support.isolated import run_module_isolated


def test_the_default_voice_and_image_models_are_those_that_codex_cli_asks_for():
    asked = run_module_isolated("tests.support.codex_defaults")
    defaults = Settings()
    assert {"voice": defaults.voice.model, "image": defaults.image.model} == asked
    assert asked["voice"] == voice.MODEL
