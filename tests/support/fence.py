"""Keeps the test process away from real hosts and from the user's own files, whatever a test forgets."""

import contextlib
import ipaddress
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from tests.standin import StandIn

from .world import clean_environment


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost")
    return address.is_loopback or address.is_unspecified


def refuse_other_hosts(event, arguments):
    """An audit hook: it runs before the look-up or the connection, and stops it by raising."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_local(host):
        raise PermissionError(f"Tests stay on loopback, and {host!r} is not: go through the stand-in.")


@contextlib.contextmanager
def fenced():
    """Replace this process's environment with a scratch home and a proxy that refuses every host."""
    sys.addaudithook(refuse_other_hosts)
    with StandIn(recording=False) as dead_end, tempfile.TemporaryDirectory(prefix="pitap-home-") as folder:
        dead_end.hosts.clear()
        with mock.patch.dict(os.environ, clean_environment(Path(folder), dead_end), clear=True):
            yield
