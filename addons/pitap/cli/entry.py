"""Where the `pitap` program starts and ends."""

import atexit
import gc
import io
import os
import sys

from pitap.util.errors import PitapError
from pitap.util.text import plain


def run() -> None:
    """Run the command line, and turn an expected failure into one line and an exit code."""
    # Collections during the imports and on the way out would take a fifth of a short command's time.
    gc.disable()
    from pitap.cli.main import main

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # In a locale that lacks a character, print the rest.
        sys.stdout.reconfigure(errors="replace")
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("\nAborted!")
    except BrokenPipeError:
        # Otherwise Python fails again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (PitapError, OSError) as error:
        print(f"pitap: {plain(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code if isinstance(error, PitapError) else 1)
