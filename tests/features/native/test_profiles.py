import itertools

import pytest

from pitap.features.native import profiles
from pitap.features.native.profiles import WIRE_FEATURES, Target
from pitap.features.native.service import tool_verdict
from pitap.settings import Settings
from pitap.settings.layers import overlay
from pitap.util.errors import SettingsError
from tests.support.settings import parse

API = Target.at("api.openai.com", "api_key", "gpt-6.1-sol")
CODEX = Target.at("chatgpt.com", "codex", "gpt-6.1-sol")
ALL_ON = dict.fromkeys(WIRE_FEATURES, True)


def native(**values):
    return Settings.model_validate({"native": {"websocket": False} | values}).native


def switched_on(settings, target=API, rejected=None):
    return {name for name, verdict in profiles.wire(settings, target, rejected or {}).items() if verdict.on}


def test_nothing_that_changes_a_request_or_may_cost_is_on_by_default():
    assert switched_on(Settings().native) == {"websocket", "prewarm"}
    assert switched_on(native()) == set()


def test_one_switch_beats_every_profile():
    settings = native(enabled=False, profiles={"*": ALL_ON}, **ALL_ON)
    assert not profiles.in_use(settings)
    assert {v.why for v in profiles.wire(settings, API, {}).values()} == {"native.enabled is false"}


def test_the_most_specific_profile_decides_in_any_order():
    target = Target.at("api.openai.com", "api_key", "gpt-5.5-2026-04-01")
    ranked = ["OpenAI/GPT-5.5-2026-04-01", "gpt-5.5-2026-04-01", "openai/gpt-5.5", "gpt-5.5"]
    ranked += ["gpt-5.5*", "openai/gpt-5*", "gpt-5*", "openai/*", "*"]
    for better, worse in itertools.combinations(ranked, 2):
        for pair in ([better, worse], [worse, better]):
            settings = native(profiles={name: {"websocket": name == better} for name in pair})
            assert profiles.wire(settings, target, {})["websocket"] == (True, f"the profile {better}")


def test_a_profile_leaves_what_it_does_not_name_to_the_next():
    settings = native(
        compaction=True,
        profiles={"gpt-6.1-sol": {"lite": True}, "openai/*": {"websocket": True}, "gpt-6": ALL_ON},
    )
    assert switched_on(settings) == {"lite", "websocket", "prewarm", "compaction"}
    assert switched_on(settings, CODEX) == {"lite", "compaction"}


def test_features_that_cannot_apply_say_why():
    assert profiles.wire(native(**ALL_ON), API, {})["lite"] == (False, profiles.LITE_CONFLICT)
    assert profiles.wire(native(prewarm=True), API, {})["prewarm"] == (False, "it needs websocket")
    assert switched_on(native(**ALL_ON), CODEX) == set(WIRE_FEATURES) - {"lite"}
    assert switched_on(native(**ALL_ON), Target("anthropic", "claude")) == set()
    assert switched_on(native(lite=True), Target.at("api.openai.com", "api_key", "gpt-5.2")) == set()
    assert switched_on(native(**ALL_ON), rejected={"websocket": "no"}) == {"hosted_search", "compaction"}


def test_endpoint_rules_deny_and_never_enable():
    rule = {"provider": "openai", "base_url": "https://API.openai.com/v1//"}
    wanted = {"hosted_search": True, "compaction": True}
    assert switched_on(native(endpoints=[rule], **wanted)) == set(wanted)
    assert switched_on(native(endpoints=[rule | {"web_search": ["hosted"]}])) == set()
    denying = native(endpoints=[rule | {"web_search": ["standalone"], "compaction": []}, rule], **wanted)
    assert switched_on(denying) == set()
    assert switched_on(denying, CODEX) == set(wanted)
    assert switched_on(denying, Target.at("eu.api.openai.com", "api_key", API.model)) == set(wanted)
    assert profiles.tool(denying, API, "search") is None
    assert not profiles.tool(native(endpoints=[rule | {"image_generation": []}]), API, "image").on


@pytest.mark.parametrize(
    "url", ["https://u:p@a.test/v1", "https://a.test/v1?x", "https://a.test#x", "a.test"]
)
def test_a_base_url_is_checked(url):
    with pytest.raises(SettingsError, match=r"native.endpoints.base_url: .*no credentials.*line 3"):
        parse(f'[[native.endpoints]]\nprovider = "openai"\nbase_url = "{url}"\n', "file")


def test_a_misspelt_list_is_an_error():
    with pytest.raises(SettingsError, match="compation"):
        parse('[[native.endpoints]]\nprovider = "x"\nbase_url = "https://a.test"\ncompation = []', "file")


def test_a_project_can_only_switch_everything_off():
    wanted = Settings.model_validate({"native": {"enabled": True, "profiles": {"*": ALL_ON}, **ALL_ON}})
    off = Settings.model_validate({"native": {"enabled": False}})
    assert overlay(Settings(), wanted)[0].native == Settings().native
    assert not overlay(off, wanted)[0].native.enabled
    assert not profiles.in_use(overlay(wanted, off)[0].native)


def test_a_profile_does_not_bring_back_a_tool_that_is_switched_off():
    everything = {"*": dict.fromkeys(profiles.TOOLS, True)}
    settings = Settings.model_validate({"native": {"profiles": everything}, "tools": {"apply_patch": "off"}})
    said = {name: tool_verdict(settings, API, name) for name in profiles.TOOLS.values()}
    assert {name for name, verdict in said.items() if verdict} == {"view_image"}
