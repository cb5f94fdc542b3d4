"""The certificate bundles that make one program trust pitap, on top of what it trusted before."""

import zlib
from collections.abc import Mapping
from pathlib import Path

from pitap.store.paths import Paths
from pitap.util.files import write_atomically

# Each of these replaces a program's usual roots, where NODE_EXTRA_CA_CERTS adds to them.
_REPLACING = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "CODEX_CA_CERTIFICATE")


def for_node(paths: Paths, own: Mapping[str, str]) -> dict[str, str]:
    """`own` is the user's environment. Their SSL_CERT_FILE is included for the hosts that are tunnelled."""
    return {"NODE_EXTRA_CA_CERTS": _bundle(paths, own.get("NODE_EXTRA_CA_CERTS"), own.get("SSL_CERT_FILE"))}


def for_any_program(paths: Paths, own: Mapping[str, str]) -> dict[str, str]:
    usual = own.get("SSL_CERT_FILE") or str(paths.public_roots)
    bundles = {name: _bundle(paths, own.get(name) or usual) for name in _REPLACING}
    # Without this Node ignores HTTPS_PROXY, and so does a program on pi's SDK.
    return for_node(paths, own) | bundles | {"NODE_USE_ENV_PROXY": "1"}


def _bundle(paths: Paths, *others: str | None) -> str:
    files = [Path(other) for other in dict.fromkeys(others) if other and Path(other).is_file()]
    if not files:
        return str(paths.ca)
    pem = b"\n".join(file.read_bytes().removeprefix(b"\xef\xbb\xbf") for file in (paths.ca, *files))
    # Named by content, so that a shell wired earlier keeps the bundle it was given.
    bundle = paths.certs / f"bundle-{len(pem):x}-{zlib.crc32(pem):08x}.pem"
    if not bundle.exists():
        write_atomically(bundle, pem)
    return str(bundle)
