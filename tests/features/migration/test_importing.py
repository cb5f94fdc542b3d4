from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.migration.plan import Found, changes, plan
from pitap.features.migration.rules import COSTS, SOURCES
from pitap.settings import Settings
from pitap.settings.layers import entries
from pitap.settings.native import Profile
from tests.support.settings import parse
from tests.support.world import REPOSITORY

BETTER, CODEX_API, VOICE, MINIMAL, PROFILES, FAST, TPS, KEYS = SOURCES


def planned(*files, own=None, defaults=False):
    found = [Found(source, Path(source.file), False, content) for source, content in files]
    items = plan(found, Settings.model_validate(own or {}), {})
    return [item for item in items if defaults or not item.is_default]


def test_every_rule_names_a_real_setting():
    named = {rule.target for source in SOURCES for rule in source.rules.values() if rule.target}
    assert named | set(COSTS) <= {entry.name for entry in entries(Settings())} | set(Profile.model_fields)


@pytest.mark.parametrize(
    ("source", "content", "taken"),
    [
        (BETTER, {"serviceTier": "standard", "desiredActive": True}, {"tier": "standard"}),
        (BETTER, {"desiredActive": False, "active": True}, {}),
        (BETTER, {"active": True}, {"tier": "fast"}),
        (BETTER, {"serviceTier": "fast", "persistState": False}, {}),
        (BETTER, {"persistState": True}, {"pi.persist_tier": True}),
        (
            BETTER,
            {"ServiceTier": " Fast", "FOOTER": {"Mode": "Replace"}},
            {"tier": "fast", "footer.mode": "full"},
        ),
        (BETTER, {"usage": {"showOnlyOnSubscriptionModels": False}}, {"usage.with_any_model": True}),
        (
            BETTER,
            {"decisions": {"timeoutMs": 1}, "image": {"timeoutMs": 45_500}},
            {"decide.timeout": 1, "image.timeout": 45.5},
        ),
        (
            BETTER,
            {"image": {"defaultModel": "openai/gpt-image-2.5-flare"}},
            {"image.model": "gpt-image-2.5-flare"},
        ),
        (CODEX_API, {"usagePollInterval": 5, "responseVerbosity": "auto"}, {"usage.poll_seconds": 300}),
        (CODEX_API, {"usagePollInterval": 0, "usageStatus": True}, {"usage.poll": False}),
        (BETTER, {"usage": {"autoRedeemBankedResets": True}}, {"resets.auto_redeem": "always"}),
        (MINIMAL, {"$schema": "x", "enabled": False, "fastMode": True}, {}),
        (TPS, {"refreshMs": 333.4}, {"footer.tps.refresh_ms": 333}),
        (KEYS, False, {"pi.fast_keys": []}),
        (KEYS, "Alt+F", {"pi.fast_keys": ["alt+f"]}),
    ],
)
def test_values(source, content, taken):
    assert changes(planned((source, content)), in_project=False) == taken


@pytest.mark.parametrize(
    ("source", "content", "reason"),
    [
        (BETTER, {"serviceTier": "ultrafast"}, "`pitap tier ultrafast`"),
        (BETTER, {"image": {"defaultModel": "gpt-image-2.5"}}, "no such model"),
        (BETTER, {"pets": {"placement": "ceiling"}}, "pets.placement: Input should be 'inline-right'"),
        (BETTER, {"pets": {"sizeCells": float("nan")}}, "a number"),
        (BETTER, {"pets": {"colour": "red"}}, "no such setting"),
        (BETTER, [], "a JSON object"),
        (FAST, {"enabled": "false"}, "true or false"),
        (VOICE, {"muteKey": "ctrl+c"}, "voice.key: "),
    ],
)
def test_reasons(source, content, reason):
    (item,) = planned((source, content))
    assert (item.verdict, reason in item.reason) == ("leave", True)


def test_a_choice_made_in_pitap_stays_even_if_it_is_the_default():
    off, fast = planned((BETTER, {"active": False}), (FAST, {"enabled": True}), own={"tier": "off"})
    assert (off.verdict, fast.verdict, fast.reason) == ("same", "leave", "you have set tier in pitap")


def test_extensions_that_disagree():
    items = planned(
        (BETTER, {"serviceTier": "standard", "image": {"enabled": False}, "live": {"voice": "sol"}}),
        (CODEX_API, {"fastMode": True, "imageEnabled": True}),
        (VOICE, {"voice": "cove"}),
    )
    assert changes(items, in_project=False) == {"tier": "fast", "voice.voice": "cove"}
    assert items[1].reason == "pi-codex-api's codex-api.imageEnabled decides image.enabled"


def test_the_widgets_fast_beats_standard():
    items = planned((BETTER, {"serviceTier": "standard"}), (FAST, {"enabled": True}))
    assert changes(items, in_project=False) == {"tier": "fast"}


def test_better_openais_search_is_kept_though_its_file_does_not_spell_it_out():
    def taken(*files):
        return changes(planned(*files, defaults=True), in_project=False)

    search = {"search.model": "gpt-5.6-luna", "search.effort": "max"}
    assert taken((BETTER, {})) == search | {"search.mode": "live", "search.max_output_tokens": 4096}
    chosen = ((BETTER, {"websearch": {"maxOutputTokens": 10_000}}), (CODEX_API, {"searchMode": "cached"}))
    assert taken(*chosen) == search | {"search.mode": "cached"}
    assert taken((BETTER, {"websearch": {"enabled": False}})) == {"search.enabled": False}


def test_profiles_inherit_and_another_providers_keep_only_their_tools():
    parent = {"responses": {"mode": "lite", "transport": "auto"}, "tools": {"viewImage": True}}
    models = [
        {"id": "openai/child", "extends": "OpenAI/parent", "responses": {"transport": "sse"}},
        {"id": "openai/parent", "enabled": False, **parent},
        {"id": "acme/model", "extends": "openai/parent"},
        {"id": "openai/circle", "extends": "openai/circle"},
    ]
    assert changes(planned((PROFILES, {"models": models})), in_project=False) == {
        'native.profiles."openai/child".lite': True,
        'native.profiles."openai/child".websocket': False,
        'native.profiles."openai/child".view_image': True,
        'native.profiles."acme/model".view_image': True,
    }


def test_profiles():
    responses = {"mode": "standard", "transport": "websocket-cached"}
    tools = {"webSearch": {"implementation": "hosted"}, "imageGeneration": False, "applyPatch": "custom"}
    models = [
        {"id": "openai/GPT-5.5", "extends": "x", "responses": responses, "tools": tools},
        {"id": "openai/gpt-6-sol", "enabled": False, "compaction": "responses"},
        "nonsense",
    ]
    own = {"native": {"profiles": {"openai/gpt-5.5": {"apply_patch": False}}}}
    items = planned((MINIMAL, {"webSocketEnabled": False}), (PROFILES, {"models": models}), own=own)
    prefix = 'native.profiles."openai/gpt-5.5".'
    assert changes(items, in_project=False) == {
        "native.websocket": False,
        f"{prefix}lite": False,
        f"{prefix}hosted_search": True,
        f"{prefix}image": False,
    }
    assert [item.setting for item in items if item.cost] == [f"{prefix}hosted_search"]
    assert [item.key for item in items if item.verdict == "leave"] == [
        *(f"openai/gpt-5.5.{key}" for key in ("extends", "responses.transport", "tools.applyPatch")),
        "openai/gpt-6-sol",
        "models[2]",
    ]


def test_only_what_may_cost_more_is_flagged():
    dearer = {
        "responseVerbosity": "high",
        "imageQuality": "high",
        "allowOtherProviders": True,
        "fastMode": True,
    }
    assert all(item.cost for item in planned((CODEX_API, dearer)))
    cheaper = {"responseVerbosity": "low", "imageQuality": "low", "searchContextSize": "low"}
    assert [(item.verdict, item.cost) for item in planned((CODEX_API, cheaper))] == [("take", None)] * 3


WORDS = st.sampled_from(["fast", "ultrafast", "flex", "off", "low", "\ud800", "\x00", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def files(draw):
    source = draw(st.sampled_from(SOURCES))
    content = {}
    for key in draw(st.lists(st.sampled_from([*source.rules, "other"]), max_size=6)):
        head, _, rest = key.partition(".")
        content[head] = {rest: draw(VALUES)} if rest else draw(VALUES)
    if source is PROFILES:
        content = {"models": [{"id": draw(VALUES), "compaction": draw(VALUES), "tools": draw(VALUES)}]}
    return source, content.get("", content)


@given(st.lists(files(), max_size=4))
def test_any_files_give_valid_settings_and_no_silent_spending(contents):
    items = planned(*contents, defaults=True)
    taken = changes(items, in_project=False)
    text = "\n".join(f"{name} = {tomlkit.item(value).as_string()}" for name, value in taken.items())
    settings = parse(text.encode().decode(), "imported")
    assert all(item.reason for item in items if item.verdict == "leave")
    assert settings.tier != "ultrafast"
    assert (settings.tier == "fast") == any(item.cost for item in items if item.setting == "tier")


def test_the_manual_names_every_key_and_its_setting():
    manual = (REPOSITORY / "docs/migrating.md").read_text()
    names = {name for source in SOURCES for key, rule in source.rules.items() for name in (key, rule.target)}
    assert [name for name in names if name and f"`{name}`" not in manual] == []
