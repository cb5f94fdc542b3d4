import json
import shutil

import pytest

from pitap.util import citations
from tests.pi.test_bridge_types import BRIDGE
from tests.standin.endpoints.search import cite
from tests.support.world import NODE_TOOLS

pytestmark = pytest.mark.e2e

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
# A pi that wants nothing from the bridge but its Markdown hook.
SCRIPT = """
import { drawTranscript } from "./transcript.ts";
const [citation, links, texts] = JSON.parse(process.argv[2]);
let hook;
const wanted = { registerMarkdownTransformer: (it) => (hook = it) };
const pi = new Proxy(wanted, { get: (it, name) => it[name] ?? (() => {}) });
drawTranscript(pi, {}, { tools: [], citation, links }, () => {});
console.log(JSON.stringify([false, true].map((isStreaming) => texts.map((it) => hook(it, { isStreaming })))));
"""


def test_the_bridge_links_markers_outside_code_and_hides_half_of_one_while_streaming(world):
    shutil.copytree(BRIDGE, world.project, dirs_exist_ok=True)
    (world.project / "node_modules").symlink_to(NODE_TOOLS.parent)
    (world.project / "show.mjs").write_text(SCRIPT)
    halves = [f"Yes {ONE[:end]}" for end in range(1, len(ONE))]
    given = json.dumps([citations.PATTERN, KNOWN, [*CASES, *halves]])
    shown = world.run(NODE_TOOLS / "node", "show.mjs", given)
    finished, streaming = json.loads(shown.stdout)
    assert finished == [*CASES.values(), *halves]
    assert streaming == [*CASES.values(), *["Yes "] * len(halves)]


def test_only_sound_addresses_become_links():
    urls = ["javascript:alert(1)", "https://a]b/", "https://[", "", "https://a.test\\@b.test/"]
    assert citations.links(("turn0view0", url) for url in urls) == {}
    conflict = [("turn0view0", f"https://{host}.test/") for host in "aba"]
    assert citations.links(conflict) == {"turn0view0": "[turn0view0]"}
