"""Which command lines the bridge takes for a pi, or for a program on its SDK."""

import json

import pytest

from pitap.pi.launcher import BRIDGE
from tests.support.world import NODE_TOOLS

pytestmark = pytest.mark.e2e

NODE = str((NODE_TOOLS / "node").resolve())
MODULE = BRIDGE.with_name("programs.ts").as_uri()
SCRIPT = f"""
const {{ findSdkProgram, findSubAgent }} = await import({json.dumps(MODULE)});
const places = (words) => [findSubAgent(words), findSdkProgram(words, ".")];
console.log(JSON.stringify(JSON.parse(process.argv[1]).map(places)));
"""
# For each command line: where pi's options begin, and where Node's do.
PLACES = {
    ("pi", "--no-extensions", "-p", "Look"): [1, None],
    ("pi", "--version"): [None, None],
    ("node", "agent.mjs"): [None, 1],
    ("nice", NODE, "package/runner.js"): [None, 2],
    ("node", "own.mjs", "-p"): [None, None],
    ("node", "missing.js"): [None, None],
    ("node", "--permission", "agent.mjs"): [None, None],
    ("rg", "node", "agent.mjs"): [None, None],
    ("ssh", "devbox", "node", "agent.mjs"): [None, None],
}


def test_only_agents_are_recognised(world):
    (world.project / "agent.mjs").write_text('import "@earendil-works/pi-coding-agent";')
    (world.project / "own.mjs").write_text('import "openai";')
    package = world.project / "package"
    package.mkdir()
    (package / "runner.js").write_text("")
    (package / "package.json").write_text('{"peerDependencies": {"@earendil-works/pi-coding-agent": "*"}}')

    printed = world.run(NODE, "--input-type=module", "-e", SCRIPT, json.dumps(list(PLACES))).stdout
    assert dict(zip(PLACES, json.loads(printed), strict=True)) == PLACES
