import wave

import numpy as np
import pytest

from tests.standin.endpoints.voice import CHALLENGE, Dictations

pytestmark = pytest.mark.e2e


@pytest.fixture
def memo(world):
    with wave.open(str(world.project / "my: memo.WAV"), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(0).bytes(44100 * 4))
    return world.project / "my: memo.WAV"


def test_a_file_is_transcribed_and_the_notice_comes_once(world, standin, memo):
    first = world.pitap("dictate", memo.name)
    assert first.stdout == "Rename the module.\n" and "30 days" in first.stderr
    piped = world.pitap("dictate", "-", "--json", input=memo.read_bytes())
    assert (piped.stdout.split(), piped.stderr) == (b'{ "text": "Rename the module." }'.split(), b"")
    one, other = standin.state(Dictations).recordings
    assert one == other and len(one) == 32000
    assert world.daemon() is None
    assert [(row["kind"], row["client"]) for row in world.json("log")] == [("dictation", "cli")] * 2


def test_an_edge_block_is_named(world, standin, memo):
    standin.fail("/transcribe", CHALLENGE)
    result = world.pitap("dictate", memo, check=False)
    assert (result.returncode, result.stdout) == (1, "") and "Cloudflare" in result.stderr
    assert len(standin.requests) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["dictate"], "needs a terminal"),
        (["voice"], "needs a terminal"),
        (["dictate", "missing.wav"], "No such file"),
        (["voice", "--voice", "alloy"], "juniper"),
        (["voice", "--session", "nope"], "No session matches"),
    ],
)
def test_wrong_usage_starts_nothing(world, standin, arguments, words):
    result = world.pitap(*arguments, check=False)
    assert result.returncode == 2 and words in result.stderr
    assert world.daemon() is None and not standin.requests
