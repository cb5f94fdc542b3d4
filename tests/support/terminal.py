"""A real terminal for interactive programs: a tmux server of our own, on a private socket."""

import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from .waiting import DEADLINE, wait_until

CONFIGURATION = """
set -g status off
set -g escape-time 0
set -g extended-keys on
set -g default-shell /bin/sh
"""


class Terminal:
    def __init__(self, command, env, cwd, *, columns=120, rows=40):
        # A socket's path must be short, which pytest's folders are not.
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-")
        self._root = Path(self._folder.name)
        self._env = env
        (self._root / "conf").write_text(CONFIGURATION)
        # The shell outlives the command, to keep its last screen and note its status. It survives Ctrl-C.
        status = shlex.quote(str(self._root / "status"))
        script = f"trap : INT; {shlex.join(map(str, command))}; echo $? > {status}; exec cat"
        self._tmux(
            "-f", self._root / "conf", "new-session", "-d", "-x", columns, "-y", rows, "-c", cwd, script
        )

    def _tmux(self, *arguments, check=True):
        command = ["tmux", "-u", "-S", self._root / "socket", *arguments]
        return subprocess.run(
            list(map(str, command)), env=self._env, capture_output=True, encoding="utf-8", check=check
        ).stdout

    def type(self, text):
        self._tmux("send-keys", "-l", "--", text)

    def press(self, *keys):
        """Keys by tmux's names: `Enter`, `Escape`, `C-c`, `Up`."""
        self._tmux("send-keys", *keys)

    def submit(self, text):
        self.type(text)
        self.press("Enter")

    def resize(self, columns, rows):
        self._tmux("resize-window", "-x", columns, "-y", rows)

    def screen(self, *, colours=False, history=False):
        return self._tmux("capture-pane", "-p", *["-e"] * colours, *["-S", "-"] * history)

    def wait_for(self, wanted, *, gone=False, timeout=DEADLINE):
        """Wait until text or a compiled pattern shows, or with `gone` no longer does. Returns the screen."""
        pattern = wanted if isinstance(wanted, re.Pattern) else re.compile(re.escape(wanted))

        def shown():
            screen = self.screen()
            return bool(pattern.search(screen)) != gone and screen

        return wait_until(shown, lambda: f"{wanted!r} on:\n{self.screen()}", timeout=timeout, interval=0.05)

    def wait_for_exit(self):
        """The command's exit status."""
        status = self._root / "status"
        return int(
            wait_until(
                lambda: status.exists() and status.read_text(), lambda: f"the end of:\n{self.screen()}"
            )
        )

    def close(self):
        self._tmux("kill-server", check=False)
        self._folder.cleanup()
