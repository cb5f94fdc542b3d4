"""The calls that skip click must do what they would do with it."""

import os
import re
import subprocess

import pytest

from tests.support.world import PITAP


@pytest.mark.parametrize("call", ["status", "tier", "tier fast", "tier flex --json", "env", "env --json"])
def test_an_everyday_call_needs_no_click_and_prints_the_same(world, call):
    world.quiet()
    world.start()
    quick = world.pitap(*call.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    parsed = world.pitap(*call.split(), "--", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert [" click\n" in result.stderr for result in (quick, parsed)] == [False, True]
    assert re.sub(r"up \d+\w", "", quick.stdout) == re.sub(r"up \d+\w", "", parsed.stdout) != ""


@pytest.mark.parametrize("call", ["status", "log"])
def test_a_reader_that_has_gone_causes_no_traceback(world, call):
    theirs, ours = os.pipe()
    os.close(theirs)
    process = world.spawn(PITAP, call, stdout=ours, stderr=subprocess.PIPE)
    os.close(ours)
    assert (process.wait(), process.stderr.read()) == (1, "")
