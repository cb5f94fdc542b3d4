import asyncio
import json
import re

import pytest

from pitap.app.hub import Hub
from pitap.app.signals import Notice
from pitap.app.tiers.tiering import Tiering
from pitap.daemon.jobs import session_tiers
from pitap.pi.command import COMMANDS
from pitap.pi.link import Link
from pitap.util.errors import SettingsError
from tests.support import eventually
from tests.support.world import REPOSITORY

pytestmark = pytest.mark.anyio
API = {"provider": "openai", "model": "gpt-6-astra", "baseUrl": "https://api.openai.com/v1"}
YES, NO = 1, 0


def tiers(hub):
    """Each session's tier, and the default under None."""
    choice = hub.service(Tiering).choice
    return {None: choice(None, None).tier} | {one.id: choice(one, None).tier for one in hub.sessions}


async def test_ultrafast_needs_a_yes_and_never_touches_the_default(attach, pi_hub):
    await pi_hub.change_settings({"tier": "fast"})
    pi = await attach(facts=API)
    for answer, tier in [(None, "fast"), (NO, "fast"), (YES, "ultrafast")]:
        pi.answers = [answer]
        await pi.command("/ultrafast")
        assert tiers(pi_hub) == {None: "fast", "one": tier}
    pi.answers = [YES]
    for line, tier in [("/flex", "flex"), ("/fast off", "flex"), ("/flex", "ultrafast")]:
        await pi.command(line)
        assert tiers(pi_hub) == {None: "fast", "one": tier}


async def test_a_tier_for_a_while_counts_down_and_lapses(attach, pi_hub):
    pi = await attach()
    await pi.command("/openai-tier FAST for 30m")
    await pi.status_is("» Fast for 30m")
    await pi.command("/openai-tier fast 0.1s")
    await pi.status_is(None)
    assert tiers(pi_hub) == {None: "off", "one": "off"}


@pytest.mark.parametrize(
    "line", ["/fast now", "/openai-tier turbo", "/tps bar sideways", "/openai-resets all", "/openai-image"]
)
async def test_wrong_arguments_get_the_usage(attach, line):
    assert (await (await attach()).command(line)).startswith(f"Usage: {line.split()[0]}")


async def test_a_model_switch_says_when_the_tier_stops_and_starts_applying(attach, pi_hub):
    await pi_hub.change_settings({"models": {"gpt-5-nano": {"tiers": ["flex"]}}})
    pi = await attach(facts=API, fast=True)
    pi.tell("facts", API | {"model": "gpt-5-nano"})
    await pi.status_is("Fast inactive")
    pi.tell("facts", API)
    await pi.status_is("» Fast")
    (first, level), (second, _) = pi.calls("ctx.ui.notify")
    assert (level, second) == ("warning", "Fast is active again.")
    assert first == "Fast is inactive: your settings give gpt-5-nano no Fast."


async def test_traffic_is_expected_on_attach_model_switch_and_typing(attach, pi_hub):
    hosts = []
    pi_hub.hooks.traffic_expected.connect(lambda host, _route: hosts.append(host))
    pi = await attach()
    pi.tell("facts", API)
    pi.tell("typing")
    pi.tell("facts", API | {"baseUrl": "https://gateway.invalid/v1"})
    pi.tell("typing")
    assert hosts == ["chatgpt.com", "api.openai.com", "api.openai.com"]


async def test_the_footer_notices_a_bypass(attach):
    wired = {"HTTPS_PROXY": "http://pitap:invented@127.0.0.1:1", "NO_COLOR": "1"}
    for changes, cause in [
        ({"NO_PROXY": "a.test, .chatgpt.com"}, "NO_PROXY exempts OpenAI"),
        ({"https_proxy": ""}, "HTTPS_PROXY does not lead to pitap"),
    ]:
        await (await attach(environment=wired | changes)).status_is(f"pitap is bypassed: {cause}")
    pi = await attach(environment=wired)
    pi.tell("event", {"type": "request"})
    pi.tell("event", {"type": "message_end", "role": "assistant", "stopReason": "stop"})
    await pi.status_is("pitap is bypassed: its last request went around the proxy")


async def test_notices_reach_the_terminals_they_are_meant_for_as_text(attach, pi_hub):
    one, two, script = await attach("one"), await attach("two"), await attach("three", mode="rpc", fast=True)
    pi_hub.hooks.notice.send(Notice("for\x1b one", "one"))
    pi_hub.hooks.notice.send(Notice("for all"))
    await eventually(lambda: two.calls("ctx.ui.notify"))
    assert [text for text, _ in one.calls("ctx.ui.notify")] == ["for one", "for all"]
    assert [text for text, _ in two.calls("ctx.ui.notify")] == ["for all"]
    assert not [message for message in script.received if message.get("method") == "call"]


async def test_the_fast_key_follows_its_setting(attach, pi_hub):
    pi = await attach()
    await pi_hub.change_settings({"pi.fast_keys": ["Alt+F", "f9"]})
    pi.tell("key", "ctrl+alt+m")
    pi.tell("key", "alt+f")
    await pi.status_is("» Fast")
    keys = [message["args"][0] for message in pi.received if message.get("method") == "keys"][-1]
    assert {"alt+f", "f9"} <= set(keys) and "ctrl+alt+m" not in keys
    for key in ("ctrl+m", "enter", "x", "shift+x", "ctrl+banana", "ctrl+ctrl+x", ""):
        with pytest.raises(SettingsError, match=r"pi\.fast_keys"):
            await pi_hub.change_settings({"pi.fast_keys": [key]})


async def test_tps_switches_are_for_one_session(attach):
    other = {"provider": "other", "model": "m"}
    one, two = await attach("one", facts=other), await attach("two", facts=other)
    for pi in (one, two):
        for kind, at in [("turn_start", 1), ("request", 1), ("first_event", 1.7)]:
            pi.tell("event", {"type": kind, "at": at})
        pi.tell("event", {"type": "message_end", "at": 3, "role": "assistant", "outputTokens": 65})
    assert (await one.command("/tps ttft off")).startswith("32.5 tok/s · TTFT 700ms")
    await one.status_is("32.5 tok/s")
    await one.command("/tps bar toggle")
    await one.status_is(None)
    await two.status_is("32.5 tok/s · TTFT 700ms")


async def test_completions(attach):
    pi = await attach()

    async def complete(name, typed):
        return [item["value"] for item in (await pi.ask("complete", name, typed))["result"] or []]

    assert await complete("openai-tier", "F") == ["fast", "flex"]
    assert await complete("openai-tier", "fast") == []
    assert await complete("tps", "bar o") == ["bar on", "bar off"]
    assert await complete("openai-settings", "footer.mode f") == ["footer.mode full"]


async def test_the_picker_toggles_takes_text_and_survives_a_bad_value(attach, pi_hub):
    pi = await attach()
    refresh = "footer.tps.refresh_ms"
    pi.answers = [
        "Footer and keys",
        "pi.persist_tier",
        refresh,
        "5",
        refresh,
        "500",
        None,
        "tier",
        3,
        NO,
        None,
    ]
    await pi.command("/openai-settings")
    settings = pi_hub.settings.get()
    assert (settings.pi.persist_tier, settings.footer.tps.refresh_ms, settings.tier) == (True, 500, "off")
    assert any("100" in text and level == "error" for text, level in pi.calls("ctx.ui.notify"))


@pytest.mark.parametrize(("reason", "tier"), [("reconnect", "flex"), ("resume", "off")])
async def test_a_sessions_tier_outlives_the_daemon_but_not_its_pi(attach, pi_hub, reason, tier):
    session_tiers.start(pi_hub)
    pi = await attach(facts=API)
    await pi.command("/flex")
    await eventually((pi_hub.paths.state / "session-tiers.json").exists)
    async with Hub() as restarted:
        session_tiers.start(restarted)
        assert tiers(restarted)["one"] == "flex"
        again = type(pi)(restarted)
        await again.ask("attach", {"id": "one", "cwd": "/", "reason": reason}, API)
        assert tiers(restarted)["one"] == tier


@pytest.mark.parametrize(("reason", "tier"), [("reconnect", "flex"), ("reload", "flex"), ("startup", "off")])
async def test_a_killed_pi_does_not_leave_its_tier_to_the_next(attach, pi_hub, reason, tier):
    session_tiers.start(pi_hub)
    pi = await attach(facts=API)
    await pi.command("/flex")
    pi.connection.close()
    await attach(facts=API, reason=reason)
    assert tiers(pi_hub)["one"] == tier


async def test_choosing_a_classifier_offers_its_tool_at_once(attach):
    pi = await attach()

    def exposure():
        tools = [message["args"][0] for message in pi.received if message.get("method") == "tool"]
        return {tool["name"]: tool["exposure"] for tool in tools}.get("openai_decide")

    assert exposure() is None
    assert "openai/gpt-6-luna" in await pi.command("/openai-decisions models")
    await pi.command("/openai-decisions use openai/gpt-6-luna")
    await eventually(lambda: exposure() == "direct")
    await pi.command("/openai-decisions off")
    await eventually(lambda: exposure() == "hidden")


async def test_a_stopped_pi_gets_only_the_latest_frame_and_every_notice():
    link, written = Link(), asyncio.Queue()
    for number in range(1000):
        link.tell("draw", number, slot="pet")
    link.tell("notify", "a")
    link.tell("notify", "b")
    writing = asyncio.create_task(link.write_to(written.put))
    assert [json.loads(line)["args"] for line in (await written.get()).splitlines()] == [[999], ["a"], ["b"]]
    writing.cancel()


async def test_the_manual_names_every_command():
    manual = (REPOSITORY / "docs/pi.md").read_text("utf-8")
    assert "fast" in COMMANDS
    assert [name for name in COMMANDS if not re.search(f"`/{name}[` ]", manual)] == []
