import random
from itertools import groupby, pairwise

from pitap.features.pets.behaviour import Behaviour, frame_at
from pitap.features.pets.model import Animation, fit_to_sheet, from_manifest
from pitap.settings.pets import PetSettings

PET = from_manifest("pebble", {})
fit_to_sheet(PET, {}, (1536, 1872))
STATES = list(PET.animations)


def shown(behaviour, now, **settings):
    cell, _ = behaviour.frame(PetSettings(**settings), PET.animations, now)
    return STATES[cell // 8], cell % 8


def test_frames_follow_their_durations_and_loop():
    times = (0, 279, 280, 1099, 1100, 1100 * 10**9 + 400)
    assert [frame_at(PET.animations, "idle", at) for at in times] == [
        (0, 280), (0, 1), (1, 110), (5, 1), (0, 280), (2, 100),
    ]  # fmt: skip


def test_fallbacks_chain_and_may_form_a_circle():
    animations = {
        "a": Animation([1], [10], "b"),
        "b": Animation([2], [20], "idle"),
        "idle": Animation([3], [5], "b"),
    }
    times = (9, 10, 30, 35, 10 + 25 * 10**9)
    assert [frame_at(animations, "a", at)[0] for at in times] == [1, 2, 3, 2, 2]
    assert frame_at(animations, "review", 0) == (3, 5)


def test_a_run_with_parallel_tools_and_a_failure():
    pet = Behaviour()
    assert shown(pet, 0) == ("idle", 0)
    pet.agent_started()
    assert shown(pet, 500) == ("review", 0)
    pet.tool_started("a")
    pet.tool_started("b")
    assert shown(pet, 600) == ("running", 0)
    pet.tool_ended("a", False, 700)
    assert shown(pet, 730) == ("running", 1)
    pet.tool_ended("b", True, 1000)
    assert [shown(pet, at) for at in (1000, 2219, 2220)] == [("failed", 0), ("failed", 7), ("review", 0)]
    pet.tool_started("never ends")
    pet.agent_ended()
    assert shown(pet, 3000, state="waiting") == ("waiting", 0)


def test_a_new_run_and_the_passing_of_time_both_forget_a_failure():
    pet = Behaviour()
    pet.tool_ended("a", True, 0)
    pet.agent_started()
    assert shown(pet, 1) == ("review", 0)
    pet.tool_ended("a", True, 2)
    assert shown(pet, 60_000)[0] == "review"


def runs(pet, **settings):
    """Each state shown in ten minutes, and when it began."""
    seen = [(shown(pet, at, idle_emote_interval=10, **settings)[0], at) for at in range(0, 600_000, 200)]
    return [next(group) for _, group in groupby(seen, key=lambda pair: pair[0])]


def test_idle_emotes():
    emotes = [(state, at) for state, at in runs(Behaviour(random.Random(1))) if state != "idle"]
    assert {state for state, _ in emotes} == {"waving", "jumping"}
    assert all(7500 <= later - earlier <= 15_200 for (_, earlier), (_, later) in pairwise(emotes))
    assert {state for state, _ in runs(Behaviour(random.Random(1)), state="waving")} == {"waving", "jumping"}


def test_no_emotes_while_busy_or_switched_off():
    assert runs(Behaviour(), idle_emotes=False) == [("idle", 0)]
    busy = Behaviour()
    busy.agent_started()
    assert runs(busy) == [("review", 0)]
