"""Shows what a patch did."""

from rich.text import Text

from pitap.features.patch.patching import Patched

_STYLES = {"+": "green", "-": "red"}
_BRIEF_LINES = 24


def card(patched: Patched, expanded: bool) -> Text:
    """Every file is named. Unless `expanded`, they share a few lines of diff."""
    lines = []
    each = None
    if not expanded:
        each = _BRIEF_LINES // len(patched["files"])
    for file in patched["files"]:
        name = " → ".join(filter(None, (file["moved_from"], file["path"])))
        counts = {"+": file["added"], "-": file["removed"]}
        shown = [(f" {sign}{count}", _STYLES[sign]) for sign, count in counts.items() if count]
        lines.append(Text.assemble((f"{file['status']} {name}", "bold"), *shown))
        rows = [row for row in file["diff"].split("\n") if row]
        lines += [Text(f"  {row}", _STYLES.get(row[0], "dim")) for row in rows[:each]]
        if each and len(rows) > each:
            lines.append(Text(f"  … {len(rows) - each} more", "dim"))
    return Text("\n", tab_size=4).join(lines)
