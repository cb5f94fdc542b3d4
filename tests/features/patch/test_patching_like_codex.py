"""Generated patches, applied by pitap and by Codex CLI's own applier, must leave the same files."""

import random
import re
import subprocess

import pytest

from pitap.features.patch.parse import PatchError
from pitap.features.patch.patching import apply
from tests.support.world import NODE_TOOLS

pytestmark = pytest.mark.e2e

# Few enough that lines repeat, and alike enough that each pass of the matcher decides some cases.
LINES = [
    "a",
    "b",
    "c",
    " a",
    "a ",
    "\tb",
    "",
    " ",
    "x-y",
    "x–y",
    "'q'",
    "‘q’",
    "p q",
    "p\xa0q",
    "@@",
    "+a",
    "日本",
]
LOOSENED = [str, str, str, str.rstrip, "{} ".format]
# In an anchor, indentation and punctuation decide nothing about the new lines.
LOOSENED_ANCHOR = [*LOOSENED, str.strip, " {}".format, lambda line: line.replace("–", "-")]
CASES = 150


@pytest.fixture(scope="module")
def codex(tmp_path_factory):
    """Under this name, the binary is only the applier: it reads no login and makes no request."""
    link = tmp_path_factory.mktemp("codex") / "apply_patch"
    link.symlink_to(next(NODE_TOOLS.parent.glob("@openai/codex-*/vendor/*/bin/codex")))
    return link


def file_text(chance, lines):
    endings = chance.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])
    text = "".join(line + chance.choice(endings) for line in lines)
    return text.rstrip("\r\n") if chance.random() < 0.2 else text


def chunks(chance, lines):
    """Mostly a true edit of `lines`, with the slips that models make."""
    rows, at = [], 0
    for _ in range(chance.randint(1, 3)):
        at = max(0, at + chance.choice([0, 0, 1, 2, 3, -1]))
        anchored = at < len(lines) and chance.random() < 0.3
        rows.append(f"@@ {chance.choice(LOOSENED_ANCHOR)(lines[at])}" if anchored else "@@")
        at += anchored
        old = lines[at : at + chance.randint(0, 3)] + [chance.choice(LINES)] * (chance.random() < 0.08)
        at += len(old)
        body = [chance.choice(" -") + chance.choice(LOOSENED)(line) for line in old]
        for _ in range(chance.randint(not body, 2)):
            body.insert(chance.randint(0, len(body)), "+" + chance.choice(LINES))
        body += [""] * (chance.random() < 0.15)
        rows += body
        sought = [row[1:] for row in body if row[:1] != "+"]
        # Three differences are meant. Codex guesses the place of a chunk whose only old line is empty,
        # ignores the anchor of a pure addition, and may put appended lines in the middle of a later chunk.
        if sought == [""] or (anchored and not sought):
            rows.append(" a")
        elif not sought:
            break
    return rows + ["*** End of File"] * (chance.random() < 0.15)


def case(chance):
    files, patch = {}, ["*** Begin Patch"]
    for name in chance.sample(["one", "dir/two words.txt"], chance.choice([1, 1, 1, 2])):
        lines = chance.choices(LINES, k=chance.randint(0, 14))
        kind = chance.choice(["Add", "Delete", "Move", *["Update"] * 9])
        if kind == "Add":
            patch += [f"*** Add File: {name}", *(f"+{line}" for line in lines)]
            continue
        files[name] = file_text(chance, lines)
        if kind == "Delete":
            patch.append(f"*** Delete File: {name}")
        else:
            move = [f"*** Move to: moved/{name}"] * (kind == "Move")
            patch += [f"*** Update File: {name}", *move, *chunks(chance, lines)]
    return files, "\n".join([*patch, "*** End Patch\n"])


def workspace(folder, files):
    (folder / "dir").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return folder


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes().decode() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("seed", range(4))
def test_same_files_and_same_verdict(codex, tmp_path, seed):
    chance, applied = random.Random(seed), 0
    for number in range(CASES):
        files, patch = case(chance)
        ours, theirs = (workspace(tmp_path / f"{who}{number}", files) for who in ("ours", "theirs"))
        result = subprocess.run([codex], input=patch, cwd=theirs, capture_output=True, encoding="utf-8")
        if result.returncode:
            with pytest.raises(PatchError):
                apply(patch, ours)
            assert contents(ours) == files
        else:
            try:
                summary = apply(patch, ours)["summary"]
            except PatchError as error:
                # Codex guesses at the place and indentation of a loose match.
                assert re.search("indented differently|fits nowhere exactly", str(error)), (files, patch)
                assert contents(ours) == files
                continue
            assert contents(ours) == contents(theirs), (files, patch)
            assert sorted(summary.splitlines()) == sorted(result.stdout.splitlines())
            applied += 1
    assert CASES * 0.4 < applied < CASES * 0.9
