"""The background daemon. It writes one line to whoever started it, `ready`, `running` or an error."""

import os
import sys

from pitap.daemon.run import AlreadyRunning, run
from pitap.util.errors import PitapError


def _report(line: str) -> None:
    """Say it, then let go of the pipe."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        pass
    finally:
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        os.close(nowhere)


if __name__ == "__main__":
    try:
        run(int(sys.argv[1]) or None, lambda _: _report("ready"))
    except AlreadyRunning:
        _report("running")
    except (PitapError, OSError) as error:
        _report(str(error))
        sys.exit(1)
