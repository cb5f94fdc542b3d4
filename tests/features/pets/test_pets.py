"""The pet inside the real pi."""

import re
import sys

import pytest

from tests.standin import Gate, Reply, tool_call
from tests.support import wait_until
from tests.support.pets import COLOURS, install, sheet

pytestmark = pytest.mark.e2e

TRUE_COLOUR = {"COLORTERM": "truecolor"}
# Longer than any run in pi's own logo.
BLOCKS = re.compile("[▀▄]{4,}")
# tmux drops image sequences, so the output is recorded on its way there.
RECORDER = """
import os, pty, sys
log = open("screen", "wb", 0)
pty.spawn(sys.argv[1:], lambda fd: (data := os.read(fd, 65536))[: log.write(data)])
"""


def wait_for_state(terminal, *states):
    inks = ["38;2;{};{};{}m".format(*COLOURS[state]) for state in states]
    wait_until(lambda: any(map(terminal.screen(colours=True).__contains__, inks)), lambda: terminal.screen())


def span(terminal):
    """The first and last column in which the pet is drawn."""
    found = [match for line in terminal.screen().split("\n") for match in BLOCKS.finditer(line)]
    return found and (min(match.start() for match in found), max(match.end() for match in found))


def awake(world, **settings):
    # A failure plays only once, so it is slowed down for a busy machine to see it.
    install(world.codex_home, animations={"failed": {"frames": [40], "fps": 0.25}})
    world.pitap_home.mkdir(exist_ok=True)
    lines = [f"{name} = {value!r}" for name, value in settings.items()]
    (world.pitap_home / "settings.toml").write_text("\n".join(["[pets]", "enabled = true", *lines]))


def test_commands_and_completions(world):
    install(world.home / "elsewhere", picture=sheet(11))
    dud = install(world.home / "elsewhere", "dud", picture=b"")
    world.start()
    terminal = world.pi_terminal(env=TRUE_COLOUR | {"CODEX_HOME": "~/elsewhere"})
    terminal.wait_for("gpt-6.2-sol")
    wait_until(lambda: any(session["attached"] for session in world.json("status")["sessions"]))
    terminal.submit("/pets list")
    terminal.wait_for(re.compile("dud +Dud +broken +spritesheet.webp is not a WebP or PNG image"))
    terminal.type("/pets wake p")
    terminal.wait_for(re.compile("wake pebble +Pebble"))
    terminal.press("Tab", "Enter")
    terminal.wait_for("Pebble is awake.")
    wait_for_state(terminal, "idle")

    world.pitap("config", "set", "pets.slug", "dud")
    terminal.wait_for("The pet cannot be shown. Dud is not ready")
    terminal.wait_for(BLOCKS, gone=True)
    (dud / "spritesheet.webp").write_bytes(sheet())
    terminal.submit("/pets wake")
    wait_for_state(terminal, "idle")
    terminal.submit("/pets tuck")
    terminal.wait_for(BLOCKS, gone=True)
    terminal.submit("/pets select")
    terminal.wait_for("Pebble (pebble)")
    terminal.press("Down", "Enter")
    terminal.wait_for("Pebble is selected.")


def test_it_follows_the_work(world, standin):
    awake(world, idle_emote_interval=5)
    thinking = Gate()
    blocked = tool_call("bash", {"command": "until [ -e go ]; do sleep 0.05; done; false"})
    standin.reply(Reply(thinking, blocked), "All done.")
    terminal = world.pi_terminal(env=TRUE_COLOUR)
    wait_for_state(terminal, "idle")
    terminal.submit("work")
    wait_for_state(terminal, "review")
    thinking.release()
    wait_for_state(terminal, "running")
    (world.project / "go").touch()
    wait_for_state(terminal, "failed")
    wait_for_state(terminal, "idle")
    wait_for_state(terminal, "waving", "jumping")


@pytest.mark.parametrize(("screen", "footer"), [("fullscreen", "status"), ("regular", "full")])
def test_placements_and_resizing(world, screen, footer):
    awake(world)
    world.pitap("config", "set", "footer.mode", footer)
    world.pi_settings(tuiMode=screen)
    terminal = world.pi_terminal(columns=160)

    def expect(columns):
        wait_until(lambda: span(terminal) == columns, lambda: f"{columns} on\n{terminal.screen()}")

    expect((150, 160))
    terminal.resize(60, 40)
    expect((50, 60))
    for placement, columns in (("inline-left", (0, 10)), ("badge", (54, 60))):
        world.pitap("config", "set", "pets.placement", placement)
        expect(columns)
    terminal.resize(36, 40)
    expect((0, 10))
    world.pitap("config", "set", "pets.placement", "habitat")
    terminal.wait_for("── Pebble " + "─" * 26)


@pytest.mark.parametrize(
    ("protocol", "picture", "removal"),
    [
        ("kitty", rb"\x1b\[111G\x1b\[5A\x1b_Ga=T,f=100,q=2,C=1,c=10,r=6,i=(\d+),", b"\x1b_Ga=d"),
        ("iterm2", rb"\x1b\[111G\x1b\[5A\x1b\]1337;File=inline=1;size=\d+;(width=10;height=6);", b"\x1b[2K"),
    ],
    ids=["kitty", "iterm2"],
)
def test_image_protocols_reach_the_terminal(world, protocol, picture, removal):
    awake(world)
    world.pi_settings(tuiMode="regular")
    command, _ = world.pi_command()
    sized = ["sh", "-c", 'stty cols 120 rows 40; exec "$@"', "sh", *command]
    terminal = world.terminal(sys.executable, "-c", RECORDER, *sized, env={"PI_IMAGE_PROTOCOL": protocol})
    log = world.project / "screen"
    frames = wait_until(lambda: log.exists() and re.findall(picture, log.read_bytes())[3:], terminal.screen)
    assert len(set(frames)) == 1
    terminal.submit("/pets tuck")
    terminal.wait_for("tucked away")
    wait_until(lambda: removal in re.split(picture, log.read_bytes())[-1])
