"""The bridge against the types of the pi that the tests run."""

import json
from pathlib import Path

import pytest

import pitap.pi
from tests.support.world import NODE_TOOLS

pytestmark = pytest.mark.e2e

BRIDGE = Path(pitap.pi.__file__).with_name("bridge")
OPTIONS = {
    "strict": True,
    "noEmit": True,
    "noUnusedLocals": True,
    "skipLibCheck": True,
    "allowImportingTsExtensions": True,
    "target": "es2024",
    "module": "nodenext",
    "types": ["node"],
}


def test_the_bridge_matches_pis_types(world):
    # A copy beside pi's packages, so that its imports resolve as they do for any package.
    for source in BRIDGE.glob("*.ts"):
        (world.project / source.name).write_bytes(source.read_bytes())
    (world.project / "node_modules").symlink_to(NODE_TOOLS.parent)
    (world.project / "package.json").write_text('{"type": "module"}')
    (world.project / "tsconfig.json").write_text(
        json.dumps({"compilerOptions": OPTIONS, "include": ["*.ts"]})
    )
    checked = world.run(NODE_TOOLS / "tsc", "--listFiles", check=False)
    assert checked.returncode == 0, [line for line in checked.stdout.splitlines() if not line.startswith("/")]
    assert "project/pitap.ts" in checked.stdout
