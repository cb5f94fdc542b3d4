"""What a command tells the daemon about its own shell. The other end is `Identity.of`."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pitap.store.paths import pi_agent_dir
from pitap.store.programs import pi_proxy_setting
from pitap.wire.routes import Route
from pitap.wire.wiring import NETWORK_VARIABLES, unwired, with_absolute_roots

KEY_VARIABLES = ("OPENAI_API_KEY", "TYPESAFE_API_KEY", "OPENROUTER_API_KEY")
_REFERENCE = re.compile(r"\$\{?(\w+)")


def variables(*, keys: bool = False) -> dict[str, str]:
    """The variables that choose the pi profile, the proxy and where images go; with `keys`, API keys too."""
    environ = unwired(os.environ)
    profile = pi_agent_dir()
    names = [*NETWORK_VARIABLES, "PI_IMAGE_SAVE_DIR"]
    if keys:
        names += [*KEY_VARIABLES, *referenced_variables(profile)]
    sent = {name: environ[name] for name in names if name in environ}
    sent["PI_CODING_AGENT_DIR"] = str(profile)
    return with_absolute_roots(sent, Path())


def route() -> Route:
    """The way out that a program started from this shell would take without pitap."""
    return Route.of(variables(), pi_proxy_setting())


def referenced_variables(profile: Path) -> list[str]:
    """The variables that a profile's keys refer to, as `$NAME` or `${NAME}`."""
    names: list[str] = []
    for file in ("auth.json", "models.json"):
        with suppress(OSError):
            names += _REFERENCE.findall((profile / file).read_text("utf-8", "replace"))
    return names
