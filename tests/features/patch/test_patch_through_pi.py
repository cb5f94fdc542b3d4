"""Inside the real pi, pitap's tools read and write only what and where pi's own could."""

import json
import os
import random
import signal

import pytest
from PIL import Image

from tests.features.patch.test_patch import offered
from tests.standin import Reply, custom_call, tool_call
from tests.support import wait_until
from tests.support.world import REPOSITORY

pytestmark = pytest.mark.e2e

EXAMPLES = REPOSITORY / ".tools/node_modules/@earendil-works/pi-coding-agent/examples/extensions"
LONG = "".join(f"line {number} {'é' * (number % 60)}\n" for number in range(5000))
# Runs the command on this machine, unless the file `down` is beside it.
SSH = '#!/bin/sh\n[ -e "$(dirname "$0")/down" ] && exit 255\nshift\nexec sh -c "$*"\n'
# Holds the write of `f3` until the file `go` exists.
STALL = """import { existsSync, writeFileSync } from "node:fs";
export default (pi) => pi.on("tool_call", async ({ toolName, input }) => {
  if (toolName !== "write" || input.path !== "f3") return;
  writeFileSync("../stalled", String(process.pid));
  while (!existsSync("../go")) await new Promise((resolve) => setTimeout(resolve, 20));
});"""


def patch(*sections):
    return custom_call("apply_patch", "\n".join(["*** Begin Patch", *sections, "*** End Patch"]))


def outputs(world, standin, calls, *arguments, **options):
    standin.reply(*map(Reply, calls), "Done.")
    return world.pi(*arguments, "go", **options).tool_outputs


def fill(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_byte_survives_and_pi_records_the_files(world, standin):
    files = {
        "long": LONG.encode(),
        "crlf": "\ufeffa\r\nb\r\n".encode(),
        "mixed": b"a\r\nb\nc\rd\n",
        "run.sh": b"a\n",
        "-binary $x": b"\xff\0",
        "wide": b"a\n" + b"x" * 60_000 + b"\n",
        "latin": b"a\n\xe9\n",
    }
    fill(world.project, files)
    (world.project / "run.sh").chmod(0o751)
    good = patch(
        "*** Update File: long\n-line 0 \n+first\n@@\n+last",
        "*** Update File: crlf\n-a\n+x\n+y",
        "*** Update File: mixed\n-a\n+x",
        "*** Update File: run.sh\n*** Move to: bin/go.sh\n+b",
        "*** Delete File: -binary $x",
        "*** Add File: new\n+n",
    )
    standin.reply(
        *map(Reply, [good, *(patch(f"*** Update File: {n}\n-a") for n in ("wide", "latin"))]), "Done."
    )
    world.pitap("start")
    umask = os.umask(0o077)
    try:
        run = world.pi("go")
    finally:
        os.umask(umask)
    done, wide, latin = run.tool_outputs
    assert done.startswith("Success") and "line 2 is too long" in wide and "not UTF-8" in latin
    assert tree(world.project) == {
        "long": LONG.replace("line 0 \n", "first\n").encode() + b"last\n",
        "crlf": "\ufeffx\r\ny\r\nb\r\n".encode(),
        "mixed": b"x\r\nb\nc\rd\n",
        "bin/go.sh": b"a\nb\n",
        "new": b"n\n",
        "wide": files["wide"],
        "latin": files["latin"],
    }
    assert [(world.project / name).stat().st_mode & 0o777 for name in ("bin/go.sh", "new")] == [0o751, 0o600]
    calls = run.messages("toolResult")[0]["nestedCalls"]["calls"]
    modified = {call["arguments"]["path"] for call in calls if call["name"] in ("edit", "write")}
    assert modified == {"long", "crlf", "mixed", "run.sh", "bin/go.sh", "./-binary $x", "new"}


def test_compaction_lists_a_file_too_large_for_pis_own_record(world, standin):
    world.pi_settings(compaction={"keepRecentTokens": 1})
    standin.reply(Reply(patch("*** Add File: large", *["+a line of text"] * 1000)), "Done.")
    pi = world.pi_session()
    pi.prompt("go")
    pi.prompt("and then")
    assert pi.command("compact")["details"]["modifiedFiles"] == ["large"]


def test_a_name_can_be_used_twice_unless_a_mode_would_be_lost(world, standin):
    fill(world.project, {"a": b"1\n", "private": b"2\n"})
    (world.project / "private").chmod(0o600)
    calls = [
        patch(
            "*** Update File: a\n*** Move to: b\n 1",
            "*** Add File: a\n+3",
            "*** Update File: a\n*** Move to: c\n 3",
        ),
        patch("*** Delete File: b", "*** Update File: private\n*** Move to: b\n 2"),
    ]
    assert "needs two patches" in outputs(world, standin, calls)[1]
    assert tree(world.project) == {"b": b"1\n", "c": b"3\n", "private": b"2\n"}


def test_protected_paths_stay_as_they_are(world, standin):
    (world.project / ".git").mkdir()
    (world.project / "alias").symlink_to(".git")
    files = {".env": b"a\n", "app": b"a\n"}
    fill(world.project, files)
    attempts = [
        "*** Update File: .env\n+b",
        "*** Delete File: .env",
        "*** Update File: .env\n*** Move to: free\n a",
        "*** Update File: app\n*** Move to: .git/app\n+c",
        "*** Add File: alias/hook\n+b",
    ]
    calls = [patch("*** Update File: app\n+b", "*** Add File: deep/new\n+b", each) for each in attempts]
    calls.append(tool_call("openai_image", {"prompt": "an otter", "output_path": ".git/otter.png"}))
    said = outputs(world, standin, calls, "-e", str(EXAMPLES / "protected-paths.ts"))
    assert ["is protected" in text for text in said] == [True] * 6, said
    assert all(text.startswith("No file was changed") for text in said[:5]), said
    assert tree(world.project) == files
    assert not (world.project / "deep").exists()
    assert "openai_image" not in [turn["kind"] for turn in world.turns(12)]


def test_it_is_offered_only_beside_edit_and_write(world, standin):
    pi = world.pi_session("-e", str(EXAMPLES / "plan-mode"), "--plan")
    image = tool_call("openai_image", {"prompt": "an otter"})
    standin.reply(Reply(patch("*** Add File: new\n+b")), Reply(image), "Done.")
    patched, drawn = pi.prompt("go").tool_outputs
    assert "apply_patch" not in offered(standin.turns[0])
    assert "Success" not in patched and "not saved" in drawn
    assert tree(world.project) == {}
    pi.prompt("/plan")
    pi.prompt("go")
    assert "apply_patch" in offered(standin.turns[-1])
    world.pi("--exclude-tools", "edit,write,bash", "go")
    assert "apply_patch" not in offered(standin.turns[-1])


def test_it_stays_off_once_an_extension_has_deactivated_it(world, standin):
    extension = world.home / "off.ts"
    extension.write_text("""export default (pi) => pi.registerCommand("off", {
      handler: async () => pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "apply_patch")),
    });""")
    pi = world.pi_session("-e", str(extension))
    pi.prompt("/off")
    for value in ("off", "auto"):
        world.pitap("config", "set", "tools.apply_patch", value)
        pi.prompt("go")
    assert "apply_patch" not in offered(standin.turns[-1])


def test_an_ssh_workspace_changes_and_the_local_one_does_not(world, standin):
    remote = world.home / "remote"
    programs = world.home / "programs"
    remote.mkdir()
    programs.mkdir()
    (programs / "ssh").write_text(SSH)
    (programs / "file").write_text('#!/bin/sh\ncase "$3" in *.png) echo image/png;; esac\n')
    for program in programs.iterdir():
        program.chmod(0o755)
    local = {"app": b"a\n", "old": b"a\n"}
    fill(world.project, local)
    fill(remote, local | {"long": LONG[:40_000].encode() + b"\nend\n", "moved": b"a\n"})
    Image.frombytes("RGB", (30, 20), random.Random(0).randbytes(1800)).save(remote / "seen.png")
    before = tree(remote)
    world.settings(tools={"view_image": True})
    calls = [
        patch("*** Add File: long\n+b"),
        patch(
            "*** Update File: app\n+b",
            "*** Update File: long\n-end\n+END",
            "*** Update File: moved\n*** Move to: sub/there\n+b",
            "*** Delete File: old",
        ),
        tool_call("view_image", {"path": "seen.png"}),
        tool_call("openai_image", {"prompt": "an otter", "images": ["seen.png"], "output_path": "art/o.png"}),
    ]
    arguments = ["-e", str(EXAMPLES / "ssh.ts"), "--ssh", f"mock:{remote}"]
    env = {"PATH": f"{programs}:{os.environ['PATH']}"}
    taken, patched, viewed, drawn = outputs(world, standin, calls, *arguments, env=env)
    assert "already exists" in taken and patched.startswith("Success"), (taken, patched)
    assert viewed == "seen.png: 30 x 20 pixels"
    assert drawn.startswith("Edited art/o.png")
    Image.open(remote / "art/o.png").load()
    (remote / "art/o.png").unlink()
    assert tree(remote) == {
        "app": b"a\nb\n",
        "long": before["long"].replace(b"\nend\n", b"\nEND\n"),
        "sub/there": b"a\nb\n",
        "seen.png": before["seen.png"],
    }

    (programs / "down").touch()
    calls = [patch("*** Update File: app\n+b"), patch("*** Add File: new\n+b"), calls[-1]]
    assert all(
        "SSH failed" in text or "255" in text for text in outputs(world, standin, calls, *arguments, env=env)
    )
    assert tree(world.project) == local


@pytest.mark.parametrize("how", ["escape", "kill pi", "kill daemon"])
def test_an_interrupted_patch_is_undone_and_the_model_is_told(world, standin, how):
    extension = world.home / "stall.ts"
    extension.write_text(STALL)
    stalled = world.project.parent / "stalled"
    fill(world.project, {"app": b"a\n"})
    adds = [f"*** Add File: f{number}\n+b" for number in range(6)]
    standin.reply(Reply(patch("*** Update File: app\n*** Move to: main\n+b", *adds)))
    pi = world.pi_session("-e", str(extension))
    pi.command("prompt", message="go")
    wait_until(lambda: stalled.exists() and stalled.read_text())
    assert (world.project / "f2").exists()

    if how == "escape":
        pi.send("abort")
        pi.command("get_state")
        stalled.with_name("go").touch()
        told = pi.wait_for("tool_execution_end", toolName="apply_patch")
        assert "No file was changed" in json.dumps(told)
        assert tree(world.project) == {"app": b"a\n"}
        return
    if how == "kill daemon":
        os.kill(world.json("status")["pid"], signal.SIGKILL)
        told = pi.wait_for("tool_execution_end", toolName="apply_patch")
        assert "Some files may have changed" in json.dumps(told)
    os.kill(int(stalled.read_text()), signal.SIGKILL)
    (said,) = outputs(world, standin, [patch("*** Update File: app\n+c")])
    assert said.startswith("An earlier patch was interrupted, and has now been undone.\nSuccess")
    assert tree(world.project) == {"app": b"a\nc\n"}
