"""The environment that sends a program through pitap, and the way back to the user's own."""

import base64
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from pitap.wire.hosts import API_HOST, CODEX_HOST, LOCAL_HOST

# JSON: what each variable held before pitap changed it, or null.
SAVED = "PITAP_SAVED_ENV"
PROXY_VARIABLES = (
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("https_proxy", "http_proxy", "all_proxy", "no_proxy"),
)
# Each names a file of further roots to trust, for OpenSSL, Node or Codex CLI.
ROOT_FILE_VARIABLES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE")
ROOT_VARIABLES = (*ROOT_FILE_VARIABLES, "SSL_CERT_DIR")
# They choose a process's way out.
NETWORK_VARIABLES = (*PROXY_VARIABLES, *ROOT_VARIABLES)
_USER = "pitap"


def proxy_url(port: int, password: str, folder: str | None = None, packed_route: str = "") -> str:
    """The URL that leads a program through pitap.

    With a folder, the user name tells the proxy the project and marks one launch. The program's own way out
    follows the password, because it may hold a password too. So it outlives a daemon, and is never on disk.
    """
    user = _USER
    if folder is not None:
        encoded = base64.urlsafe_b64encode(os.fsencode(folder)).decode().rstrip("=")
        user = f"{_USER}.{os.urandom(4).hex()}.{encoded}"
    if packed_route:
        password = f"{password}.{packed_route}"
    return f"http://{user}:{password}@127.0.0.1:{port}"


def parse_password(offered: str) -> tuple[str, str]:
    """The daemon's password and the packed route that `proxy_url` joined."""
    password, _, packed_route = offered.partition(".")
    return password, packed_route


def parse_user(user: str) -> tuple[str | None, str | None]:
    """The launch and the folder that `proxy_url` put into a user name."""
    try:
        _, launch, encoded = user.split(".")
        folder = base64.urlsafe_b64decode(encoded + "==").decode(errors="replace")
    except ValueError:
        return None, None
    return launch, folder


def is_pitap_proxy(url: str) -> bool:
    return re.fullmatch(rf"http://{_USER}(\.[\w.-]*)?:[^@]*@127\.0\.0\.1:\d+/?", url) is not None


def wiring(environ: Mapping[str, str], url: str, trust: Mapping[str, str]) -> dict[str, str]:
    """The variables to set. Both spellings are set, because programs differ on which one wins."""
    own = unwired(environ)
    # Never empty: some programs then fall back to the other spelling or to the system's list.
    no_proxy = ",".join(entry for entry in no_proxy_entries(own) if not exempts_openai(entry)) or "localhost"
    changes = {"HTTPS_PROXY": url, "https_proxy": url, "NO_PROXY": no_proxy, "no_proxy": no_proxy, **trust}
    # Variables that an outer wiring set and this one does not must still find their way back.
    saved = _saved(environ) | {name: own.get(name) for name in changes}
    return {**changes, SAVED: json.dumps(saved)}


def no_proxy_entries(environ: Mapping[str, str]) -> list[str]:
    listed = f"{environ.get('no_proxy', '')},{environ.get('NO_PROXY', '')}"
    return list(dict.fromkeys(re.findall(r"[^,\s]+", listed)))


def exempts_openai(no_proxy_entry: str) -> bool:
    """Whether any program might read this NO_PROXY entry as covering a host that pitap intercepts."""
    suffix = no_proxy_entry.lower().partition(":")[0].strip("*.")
    if not suffix:
        return "*" in no_proxy_entry
    hosts = (API_HOST, CODEX_HOST, LOCAL_HOST)
    return suffix.endswith(API_HOST) or any(host.endswith(suffix) for host in hosts)


def with_absolute_roots(environ: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The environment of a program that works in this folder, with roots that the daemon can find too."""
    changed = dict(environ)
    for name in ROOT_VARIABLES:
        paths = [path for path in environ.get(name, "").strip().split(os.pathsep) if path]
        if paths:
            changed[name] = os.pathsep.join(str((folder / path).absolute()) for path in paths)
    return changed


def unwired(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment as it was before pitap wired it."""
    restored = {**environ, **_saved(environ), SAVED: None}
    return {name: value for name, value in restored.items() if value is not None}


def _saved(environ: Mapping[str, str]) -> dict[str, str | None]:
    saved: dict[str, str | None] = json.loads(environ.get(SAVED) or "{}")
    return saved
