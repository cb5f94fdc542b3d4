"""Shows what a patch did."""

from rich.text import Text

from pitap.tools.kit.patching import Patched

_STYLES = {"+": "green", "-": "red"}
_BRIEF_LINES = 24


def card(patched: Patched, expanded: bool) -> Text:
    """Every file is named. Unless `expanded`, they share a few lines of diff."""
    lines = []
    each = None if expanded else _BRIEF_LINES // len(patched["files"])
    for file in patched["files"]:
        name = " → ".join(filter(None, (file["moved_from"], file["path"])))
        counts = [
            (f" {sign}{n}", _STYLES[sign]) for sign, n in (("+", file["added"]), ("-", file["removed"])) if n
        ]
        lines.append(Text.assemble((f"{file['status']} {name}", "bold"), *counts))
        rows = file["diff"].split("\n") if file["diff"] else []
        lines += [Text(f"  {row}", _STYLES.get(row[0], "dim")) for row in rows[:each]]
        if each and len(rows) > each:
            lines.append(Text(f"  … {len(rows) - each} more", "dim"))
    return Text("\n", tab_size=4).join(lines)
