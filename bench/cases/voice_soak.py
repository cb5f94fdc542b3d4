"""Memory over a ten-minute call with speech, transcripts, requests and lost packets."""

import time

from bench.cases.voice import live_call
from bench.harness import Figure, megabytes
from tests.standin import room

BY_NAME_ONLY = True
ROUND_SECONDS = 5


def run(bench):
    rounds = bench.scale(120, 4)
    speech = room.blocks(room.speech(3, seed=1)).ravel()
    with live_call(bench) as (far, daemon, media):
        sizes = []
        for number in range(rounds):
            far.turn("user", "Please look at the next file and tell me what it does.")
            far.delegate(f"item_{number}", "Look at the next file.")
            far.turn("assistant", "This call is not attached to a session, so I cannot look at it.")
            far.play(speech)
            far.lose_packets(1)
            time.sleep(ROUND_SECONDS)
            sizes.append((megabytes(media), megabytes(daemon)))
        assert not far.closed and not far.rejected and far.appended(f"item_{rounds - 1}", "speakable")
    # The first tenth is warm-up.
    for name, warm, last in zip(("media process", "daemon"), sizes[rounds // 10], sizes[-1], strict=True):
        yield Figure(f"Growth of the {name} over the call", last - warm, "MB", at_most=2)
