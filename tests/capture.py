"""Photographs the real pi with pitap's footer, as an SVG. `scripts/capture` runs it."""

import io
import re
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.standin import Pause, Reply, StandIn, Usage, custom_call, tool_call
from tests.standin.endpoints.search import cite
from tests.support.world import World

COLUMNS, ROWS = 96, 28
PATCH = """*** Begin Patch
*** Update File: otters.md
@@
-Otters live in deserts.
+Otters live beside rivers.
*** End Patch"""
PALETTE = "000000 e65a5a 78c878 e6c85a 6ea0f0 c882dc 64c8d2 dcdcdc"
THEME = TerminalTheme((24, 24, 30), (220, 220, 220), [tuple(bytes.fromhex(rgb)) for rgb in PALETTE.split()])


def screen(world):
    project = world.home / "otters"
    project.mkdir()
    (project / "otters.md").write_text("Otters live in deserts.\n")
    world.pi_settings(quietStartup=True, theme="dark", terminal={"trueColor": True})
    answer = f"Otters live beside rivers {cite('turn0search0')}, so I corrected the note."
    steps = (
        tool_call("openai_websearch", {"query": "where otters live"}),
        custom_call("apply_patch", PATCH),
        answer,
    )
    for step in steps:
        world.standin.reply(Reply(Pause(0.6), step, before=Pause(0.3), usage=Usage(9200, 56, cached=6100)))
    pi = world.pi_terminal(cwd=project, columns=COLUMNS, rows=ROWS, env={"COLORTERM": "truecolor"})
    pi.wait_for("weekly")
    pi.submit("/fast")
    pi.wait_for("» Fast")
    pi.submit("Check otters.md against the web, and fix it.")
    pi.wait_for("corrected the note.")
    pi.wait_for("Working", gone=True)
    # -N keeps the blanks at the ends of lines, which carry the colour of pi's boxes.
    return pi._tmux("capture-pane", "-p", "-e", "-N")


def main(target):
    with StandIn() as standin, tempfile.TemporaryDirectory() as root, World(Path(root), standin) as world:
        shown = screen(world)
    assert root not in shown
    console = Console(file=io.StringIO(), record=True, width=COLUMNS, color_system="truecolor")
    console.print(Text.from_ansi(shown.rstrip("\n")), no_wrap=True)
    svg = console.export_svg(title="pitap pi", theme=THEME, unique_id="pi")
    # The picture must not fetch fonts.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    target.parent.mkdir(exist_ok=True)
    target.write_text(re.sub(r" +\n", "\n", svg), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
