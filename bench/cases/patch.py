"""Applying a patch to a 50,000-line file."""

from bench.harness import Figure
from pitap.features.patch.patching import apply

LINES = 50_000
TEXT = "".join(f"    total_{n} = compute({n}, 'item-{n}')  # step {n % 97}\n" for n in range(LINES))


def patch(chunks, *, loose=False):
    """Evenly spread changes. A loose patch is found only by the last of the four passes."""
    lines = (TEXT.replace("item-", "item–") if loose else TEXT).splitlines()
    rows = ["*** Begin Patch", "*** Update File: big.py"]
    for at in range(LINES // chunks - 2, LINES, LINES // chunks):
        rows += ["@@", f" {lines[at - 1]}", f"-{lines[at]}", "+    changed()", f" {lines[at + 1]}"]
    return "\n".join([*rows, "*** End Patch"])


def run(bench):
    with bench.world() as world:
        file = world.project / "big.py"

        def measure(work, chunks, **options):
            text = patch(chunks, **options)

            def once():
                file.write_text(TEXT)
                work(text)
                assert file.read_text().count("changed()") == chunks

            return bench.time(once)

        def tool(text):
            apply(text, world.project)

        def command(text):
            world.pitap("patch", input=text)

        yield Figure("Patch 50,000 lines, 20 chunks", measure(tool, 20), "ms", at_most=200)
        yield Figure(
            "The same, 1,000 loosely matching chunks", measure(tool, 1000, loose=True), "ms", at_most=200
        )
        yield Figure("`pitap patch`, 20 chunks, with start-up", measure(command, 20), "ms", at_most=200)
