"""The roots that pitap trusts: every one that pi or Codex CLI would trust in the same environment."""

import os
import ssl
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import certifi

from pitap.wire.wiring import ROOT_FILE_VARIABLES


def ssl_context(environ: Mapping[str, str]) -> ssl.SSLContext:
    """A client's context with the system's roots, certifi's and the user's. It takes some 30 ms to make."""
    context = _system_context()
    context.load_verify_locations(certifi.where())
    for name in ROOT_FILE_VARIABLES:
        # Node too carries on without a file that it cannot read. `unusable` names it.
        with suppress(OSError, ValueError):
            _load(context, environ.get(name))
    for folder in environ.get("SSL_CERT_DIR", "").split(os.pathsep):
        if folder:
            context.load_verify_locations(capath=folder)
    context.set_alpn_protocols(["http/1.1"])
    return context


def unusable(environ: Mapping[str, str]) -> list[str]:
    """The variables that name something other than a readable file of certificates."""
    names = []
    for name in ROOT_FILE_VARIABLES:
        try:
            _load(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), environ.get(name))
        except OSError, ValueError:
            names.append(name)
    return names


def _load(context: ssl.SSLContext, file: str | None) -> None:
    if file:
        # Only the PEM blocks count, and they are ASCII. A BOM or a comment may not be.
        context.load_verify_locations(cadata=Path(file).read_text("ascii", "ignore"))


def _system_context() -> ssl.SSLContext:
    if sys.platform in ("darwin", "win32"):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Here truststore would read the system's files again at every handshake, on the event loop.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    system = ssl.get_default_verify_paths()
    context.load_verify_locations(capath=system.openssl_capath)
    with suppress(OSError):
        context.load_verify_locations(system.openssl_cafile)
    return context
