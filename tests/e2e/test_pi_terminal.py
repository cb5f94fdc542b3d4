"""The real pi's own interface, in tmux."""

import os
import re
import signal

import pytest

from pitap.pi import launcher
from tests.standin import API_KEY, Gate, Reply, Usage
from tests.support import wait_until

pytestmark = pytest.mark.e2e

QUOTA = re.compile(r"5h \d+%")
FAST = "» Fast"
DOWN = "pitap is not running"


def ask(terminal, standin, prompt):
    """The tier that the prompt went upstream with."""
    standin.reply(f"Answer to {prompt}.")
    terminal.submit(prompt)
    terminal.wait_for(f"Answer to {prompt}.")
    terminal.wait_for("Working", gone=True)
    return standin.turns[-1].body.get("service_tier")


def last_lines(screen, count=1):
    return screen.rstrip("\n").split("\n")[-count:]


def test_fast_changes_the_footer_and_the_request(world, standin):
    pi = world.pi_terminal()
    pi.wait_for(QUOTA)
    assert ask(pi, standin, "one") is None
    pi.submit("/fast")
    pi.wait_for(FAST)
    assert ask(pi, standin, "two") == "priority"
    assert world.json("tier")["tier"] == "off"

    pi.press("C-M-m")
    pi.wait_for(FAST, gone=True)
    assert ask(pi, standin, "three") is None

    # Where the shortcut and Alt+Enter are the same bytes, text in the editor makes it Alt+Enter.
    pi.type("four")
    pi.type("\x1b\r")
    pi.wait_for("Hello from the stand-in.")
    assert standin.turns[-1].body.get("service_tier") is None

    world.pitap("tier", "fast")
    pi.wait_for(FAST)
    pi.type("/openai-tier fl")
    pi.wait_for("Cheaper, and answers")
    pi.press("Tab")
    pi.wait_for("/openai-tier flex")
    pi.press("Enter")
    assert "needs an API key" in pi.wait_for("Flex inactive")
    assert world.json("status")["faults"] == {}


def test_two_sessions_keep_their_tiers_while_the_daemon_is_killed_and_comes_back(world, standin):
    first, second = world.pi_terminal(), world.pi_terminal(login=API_KEY)
    first.wait_for(QUOTA)
    wait_until(lambda: len(world.json("status")["sessions"]) == 2)
    second.submit("/ultrafast")
    second.wait_for("Use it?")
    second.press("Down", "Enter")
    second.wait_for("⚡ Ultrafast")
    first.submit("/fast")
    first.wait_for(FAST)
    assert (ask(first, standin, "one"), ask(second, standin, "two")) == ("priority", "ultrafast")

    first.submit("/ultrafast")
    first.wait_for("Use it?")
    second.submit("/openai-settings")
    second.wait_for("Answer detail")
    os.kill(world.json("status")["pid"], signal.SIGKILL)
    second.wait_for("Answer detail", gone=True)
    assert "Ultrafast" not in last_lines(second.wait_for(DOWN))[0]
    first.wait_for("Use it?", gone=True)
    world.pitap("start")
    second.wait_for("⚡ Ultrafast")
    first.wait_for(FAST)
    assert (ask(first, standin, "three"), ask(second, standin, "four")) == ("priority", "ultrafast")

    second.submit("/reload")
    second.wait_for("Reloaded")
    assert ask(second, standin, "five") == "ultrafast"
    second.submit("/clone")
    second.wait_for("Cloned to new session")
    second.wait_for("⚡ Ultrafast")
    second.submit("/new")
    second.wait_for("New session")
    assert ask(second, standin, "six") is None
    assert sum(session["attached"] for session in world.json("status")["sessions"]) == 2


def test_pi_starts_without_the_daemon_and_finds_it_later(world):
    wiring = world.start() | {launcher.DAEMON_FILE: world.pitap_home / "daemon.json"}
    world.pitap("stop")
    pi = world.pi_terminal("-e", launcher.BRIDGE, "--fast", direct=True, env=wiring)
    pi.wait_for(DOWN)
    world.pitap("start")
    pi.wait_for(FAST)
    pi.type("/openai-ti")
    pi.wait_for("Show or choose this session's service tier")


def test_the_footer_says_when_pi_goes_around_the_proxy(world):
    world.start()
    env = {launcher.DAEMON_FILE: world.pitap_home / "daemon.json"}
    world.pitap("tier", "fast")
    pi = world.pi_terminal("-e", launcher.BRIDGE, direct=True, env=env)
    assert FAST not in pi.wait_for("pitap is bypassed: HTTPS_PROXY does not lead to pitap")


def test_speed_is_live_and_the_whole_footer_fits_any_width(world, standin):
    pi = world.pi_terminal("--fast", columns=160, env={"NO_COLOR": "1"})
    pi.wait_for(QUOTA)
    gate = Gate()
    standin.reply(Reply("word " * 40, gate, "The end.", usage=Usage(input=100_000, output=200)))
    pi.submit("hi")
    pi.wait_for(re.compile(r"Working [\d.]+ tok/s · TTFT [\d.]+m?s"))
    gate.release()
    pi.wait_for("The end.")

    pi.submit("/openai-settings")
    pi.wait_for("Answer detail")
    pi.type("Footer")
    pi.wait_for(re.compile(r"→ Footer +status"))
    pi.press("Enter")
    pi.wait_for("back to the default")
    pi.press("Down", "Enter")
    pi.wait_for(re.compile(r"Footer +full"))
    pi.press("Escape")
    usage, status = last_lines(pi.wait_for("↑100k ↓200 · $0.404 (sub) · 20.0%/500k"), 2)
    assert (len(usage), usage.split("  ")[-1].strip()) == (160, "(openai-codex) gpt-6.2-sol • medium")
    quota = r"5h 65% left, resets in \dh \d+m · weekly 88% left, resets in 4d \d+h"
    assert re.fullmatch(rf"» Fast · {quota} · [\d.]+ tok/s · TTFT \S+", status)
    assert "\x1b" not in last_lines(pi.screen(colours=True))[0]

    pi.resize(60, 30)
    usage, status = last_lines(pi.wait_for("» Fast · 5h 65% left · weekly 88% left · "), 2)
    assert re.fullmatch(r"↑100k ↓200 · \$0.404 · 20.0%/500k +gpt-6.2-sol • medium", usage)

    pi.submit("/openai-settings footer.mode off")
    assert "(auto)" in pi.wait_for(FAST, gone=True)
    pi.submit("/openai-settings diagnostics")
    pi.wait_for("requested Fast, sent Fast")


def test_an_extension_that_owns_the_working_line_gets_a_segment(world, standin):
    extension = world.project / "zentui.ts"
    extension.write_text(
        """export default (pi) => pi.on("session_start", (_, ctx) => {
          pi.events.on("zentui:working-line-segment-capability", (asked) => { asked.active = true; });
          pi.events.on("zentui:working-line-segment", ({ text }) => ctx.ui.setWidget("z", [`Got ${text}`]));
        });"""
    )
    gate = Gate()
    standin.reply(Reply("word " * 40, gate))
    pi = world.pi_terminal("-e", extension, "hi")
    assert not re.search(r"Working.*tok/s", pi.wait_for(re.compile(r"Got [\d.]+ tok/s · TTFT")))
    gate.release()
    pi.wait_for("Got undefined")


def test_speed_shows_for_another_provider(world, standin):
    extension = world.project / "other.ts"
    extension.write_text(
        """import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";
        const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
        function streamSimple(model, context, options) {
          const stream = createAssistantMessageEventStream();
          const message = { role: "assistant", content: [{ type: "text", text: "From elsewhere." }],
            api: model.api, provider: model.provider, model: model.id, stopReason: "stop", timestamp: 0,
            usage: { ...cost, output: 30, totalTokens: 30, cost } };
          options.onPayload({}, model).then(() => setTimeout(async () => {
            await options.onProviderStreamEvent({}, model);
            stream.push({ type: "done", reason: "stop", message });
            stream.end();
          }, 200));
          return stream;
        }
        export default (pi) => pi.registerProvider("other", {
          baseUrl: "https://other.invalid", apiKey: "invented", api: "other", streamSimple,
          models: [{ id: "m", name: "M", reasoning: false, input: ["text"], cost,
            contextWindow: 99000, maxTokens: 99 }],
        });"""
    )
    pi = world.pi_terminal("-e", extension, "--fast")
    pi.wait_for(FAST)
    pi.submit("/model other/m")
    pi.wait_for("Fast is inactive: the model is not one of OpenAI's.")
    pi.submit("hi")
    pi.wait_for("From elsewhere.")
    pi.wait_for(re.compile(r"^[\d.]+ tok/s · TTFT \S+$", re.MULTILINE))
    assert not standin.turns
    pi.submit("/tps off")
    pi.wait_for(re.compile(r"^[\d.]+ tok/s", re.MULTILINE), gone=True)


def test_one_alt_enter_too_many_does_not_switch_fast_on(world, standin):
    standin.reply(Reply(gate := Gate(), "The first answer."), "The second answer.")
    pi = world.pi_terminal("one")
    gate.wait()
    pi.type("two\x1b\r")
    pi.wait_for("Follow-up: two")
    pi.type("\x1b\rstill typing")
    pi.wait_for("still typing")
    gate.release()
    pi.wait_for("The second answer.")
    assert [turn.body.get("service_tier") for turn in standin.turns] == [None, None]

    pi.wait_for("Working", gone=True)
    pi.press("C-u")
    pi.type("\x1b\r")
    pi.wait_for(FAST)


def test_a_replaced_extension_on_the_command_line_is_warned_of(world):
    old = world.root / "node_modules/@kyaulabs/pi-widgets/extensions/tps.ts"
    old.parent.mkdir(parents=True)
    old.write_text('export default (pi) => pi.registerCommand("tps", { handler: async () => {} });')
    pi = world.pi_terminal("-e", old)
    pi.wait_for("pi still loads pi-widgets")
    assert world.json("status")["extensions"]["loaded"] == ["pi-widgets"]
    pi.submit("/quit")
    wait_until(lambda: not world.json("status")["extensions"]["loaded"])
