import json
import subprocess

import pytest

from pitap.core import citations
from tests.standin.endpoints.search import cite
from tests.support.world import NODE_TOOLS

KNOWN = citations.links([("turn0search0", "https://www.a.test/x_(y)"), ("turn0news1", "https://b.test/")])
A, B = "[a.test](https://www.a.test/x_%28y%29)", "[b.test](https://b.test/)"
ONE = cite("turn0search0")
CASES = {
    f"Yes {ONE}.": f"Yes {A}.",
    cite("turn0search0\ue202turn0news1\ue202turn0search0"): f"{A} {B}",
    cite("turn9view0"): "[turn9view0]",
    f"`{ONE}` ``a`{ONE}`` {ONE}": f"`{ONE}` ``a`{ONE}`` {A}",
    f"```\n{ONE}\n```\n{ONE}\n~~~\n{ONE}": f"```\n{ONE}\n```\n{A}\n~~~\n{ONE}",
    "\ue200navlist\ue202turn0news1\ue201": "\ue200navlist\ue202turn0news1\ue201",
}


@pytest.mark.parametrize(("text", "shown"), CASES.items())
def test_markers_become_links_outside_code(text, shown):
    assert citations.resolve(text, KNOWN) == shown


def test_half_a_marker_is_hidden_only_while_streaming():
    for end in range(1, len(ONE)):
        assert citations.resolve(f"Yes {ONE[:end]}", KNOWN, streaming=True) == "Yes "
        assert citations.resolve(f"Yes {ONE[:end]}", KNOWN) == f"Yes {ONE[:end]}"


def test_only_sound_addresses_become_links():
    urls = ["javascript:alert(1)", "https://a]b/", "https://[", "", "https://a.test\\@b.test/"]
    assert citations.links(("turn0view0", url) for url in urls) == {}
    conflict = [("turn0view0", f"https://{host}.test/") for host in "aba"]
    assert citations.links(conflict) == {"turn0view0": "[turn0view0]"}


def test_javascript_reads_the_pattern_alike():
    script = """const [pattern, known, texts] = JSON.parse(process.argv[1]);
    const link = (all, code, refs) =>
      refs ? [...new Set(refs.split("\\ue202").slice(1).map((r) => known[r] ?? `[${r}]`))].join(" ") : all;
    console.log(JSON.stringify(texts.map((text) => text.replace(new RegExp(pattern, "g"), link))));"""
    given = json.dumps([citations.PATTERN, KNOWN, list(CASES)])
    assert json.loads(subprocess.check_output([NODE_TOOLS / "node", "-e", script, given])) == list(
        CASES.values()
    )
