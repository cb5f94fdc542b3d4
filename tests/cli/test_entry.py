"""How the program ends."""

import os
import subprocess

import pytest

from tests.support.world import PITAP


@pytest.mark.parametrize("call", ["status", "log"])
def test_a_reader_that_has_gone_causes_no_traceback(world, call):
    theirs, ours = os.pipe()
    os.close(theirs)
    process = world.spawn(PITAP, call, stdout=ours, stderr=subprocess.PIPE)
    os.close(ours)
    assert (process.wait(), process.stderr.read()) == (1, "")
