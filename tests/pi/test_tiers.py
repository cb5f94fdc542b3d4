"""A tier is what the user last chose."""

import json
import time

import msgspec
import pytest

from pitap.app.action import Call
from pitap.app.actions import tier as tier_actions
from pitap.app.hub import Hub
from pitap.app.tiers.tiering import Tiering
from pitap.daemon.jobs import session_tiers

from .test_commands import API, NO, YES, tiers

pytestmark = pytest.mark.anyio


async def shell(hub, function, **parameters):
    """Run an action as the CLI does: for no session."""
    reply = await function(Call(hub, confirmed=True), **parameters)
    return msgspec.to_builtins(reply.data)


def choice(hub, session):
    return hub.service(Tiering).choice(hub.sessions.get(session), None)


async def leave(pi, reason):
    pi.tell("leave", reason)
    pi.connection.close()


@pytest.mark.parametrize("persist", [False, True])
async def test_a_session_that_never_chose_follows_the_default(attach, pi_hub, persist):
    await pi_hub.change_settings({"tier": "fast", "pi.persist_tier": persist})
    first = await attach("A")
    await attach("B")
    await first.command("/fast off")
    others = "standard" if persist else "fast"
    assert tiers(pi_hub) == {None: others, "A": "standard", "B": others}
    for tier in ("standard", "off", "flex"):
        await shell(pi_hub, tier_actions.set, tier=tier)
        assert (choice(pi_hub, "B").tier, choice(pi_hub, "B").source) == (tier, "global")


async def test_fast_says_how_far_it_reaches_and_status_changes_nothing(attach, pi_hub):
    pi = await attach()
    assert await pi.command("/fast status") == "The tier is off: pitap sets none."
    said = await pi.command("/fast")
    assert said.startswith("Fast is on for this session.")
    assert await pi.command("/fast STATUS") == said
    assert tiers(pi_hub) == {None: "off", "one": "fast"}
    await pi.command("/fast")
    await pi_hub.change_settings({"pi.persist_tier": True})
    assert (await pi.command("/fast")).startswith("Fast is on for every session that has no tier")
    assert tiers(pi_hub) == {None: "fast", "one": "fast"}


@pytest.mark.parametrize("duration", [None, "30m"])
@pytest.mark.parametrize("tier", ["off", "standard", "flex", "fast", "ultrafast"])
async def test_toggling_the_default_twice_returns_to_where_it_began(pi_hub, tier, duration):
    began = await shell(pi_hub, tier_actions.set, tier=tier, duration=duration)
    for _ in range(2):
        between = await shell(pi_hub, tier_actions.toggle)
        assert (between["tier"] == "fast") == (tier != "fast")
        async with Hub() as another_command:
            assert await shell(another_command, tier_actions.toggle) == began
        await pi_hub.change_settings({})


@pytest.mark.parametrize("default", ["off", "fast", "flex"])
@pytest.mark.parametrize("own", ["", "standard 30m", "fast", "flex 1h", "off"])
async def test_toggling_a_session_twice_returns_to_where_it_began(attach, pi_hub, default, own):
    await pi_hub.change_settings({"tier": default})
    pi = await attach(facts=API)
    await pi.command(f"/openai-tier {own}")
    began = choice(pi_hub, "one")
    for tier in ("fast", "flex", "fast"):
        await pi.command(f"/{tier}")
        assert (choice(pi_hub, "one").tier == tier) == (began.tier != tier)
        await pi.command(f"/{tier}")
        assert choice(pi_hub, "one") == began


async def test_switching_off_never_leads_to_ultrafast_unasked(attach, pi_hub):
    pi = await attach(facts=API)
    pi.answers = [YES, NO]
    for line, tier in [
        ("/ultrafast", "ultrafast"),
        ("/fast", "fast"),
        ("/fast", "fast"),
        ("/fast off", "off"),
    ]:
        await pi.command(line)
        assert choice(pi_hub, "one").tier == tier
    assert pi.answers == []


async def test_sub_agents_follow_their_parent_and_keep_its_last_tier(attach, pi_hub):
    parent = await attach("parent", facts=API)
    await attach("child", parent="parent")
    await attach("grandchild", parent="child")
    await attach("own", parent="parent", fast=True)
    await parent.command("/fast")
    await parent.command("/flex")
    family = {"child": "flex", "grandchild": "flex", "own": "fast"}
    assert tiers(pi_hub) == {None: "off", "parent": "flex", **family}
    await leave(parent, "quit")
    assert tiers(pi_hub) == {None: "off", "parent": "off", **family}


async def test_a_session_cannot_be_its_own_ancestor(attach, pi_hub):
    await attach("one", parent="one")
    await attach("two", parent="one")
    await attach("one", parent="two")
    assert set(tiers(pi_hub).values()) == {"off"}


async def test_a_fork_takes_over_the_tier_and_its_deadline_even_under_the_fast_flag(attach, pi_hub):
    pi = await attach("old", fast=True)
    await pi.command("/openai-tier standard 30m")
    chosen = choice(pi_hub, "old")
    await leave(pi, "fork")
    await attach("new", reason="fork", forkedFrom="old", fast=True)
    assert choice(pi_hub, "new") == chosen
    assert choice(pi_hub, "old").tier == "off"


async def test_opening_a_session_in_a_second_pi_leaves_its_tier(attach, pi_hub):
    await (await attach()).command("/fast")
    await leave(await attach(reason="resume"), "quit")
    assert choice(pi_hub, "one").tier == "fast"


async def test_the_first_releases_file_of_tiers_still_loads(pi_hub):
    soon = time.time() + 60
    stored = {
        "a": {"tier": "flex", "until": None, "chosen_at": time.time()},
        "b": {"tier": "standard", "until": soon, "chosen_at": time.time()},
    }
    pi_hub.paths.state.mkdir(parents=True, exist_ok=True)
    (pi_hub.paths.state / "session-tiers.json").write_text(json.dumps(stored))
    session_tiers.start(pi_hub)
    assert tiers(pi_hub) == {None: "off", "a": "flex", "b": "standard"}
    assert choice(pi_hub, "b").until == soon
