"""Where the `pitap` program starts and ends."""

import atexit
import gc
import os
import sys

from pitap.cli.actions import show
from pitap.core.errors import PitapError
from pitap.core.text import plain


def run() -> None:
    # Collecting everything on the way out would take an eighth of a short command's time.
    atexit.register(gc.freeze)
    try:
        if not _run_without_parsing(sys.argv[1:]):
            from pitap.cli.main import main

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


def _run_without_parsing(arguments: list[str]) -> bool:
    """The calls that shell prompts and key bindings make. Importing click would add half to their time."""
    as_json = arguments[-1:] == ["--json"]
    match arguments[:-1] if as_json else arguments:
        case ["status" | "tier" as subject]:
            show(f"{subject}.show", as_json=as_json)
        case ["tier", "off" | "standard" | "fast" | "flex" as tier]:
            show("tier.set", tier=tier, as_json=as_json)
        case ["env"]:
            from pitap.cli import shells

            shells.print_wiring(None, as_json)
        case _:
            return False
    return True
