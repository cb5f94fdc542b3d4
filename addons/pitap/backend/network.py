"""The way out: the company proxy to chain to and the roots to trust, for every connection pitap makes."""

import base64
import functools
import os
import ssl
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

import certifi

from pitap.store.programs import pi_proxy_setting
from pitap.util.errors import PitapError
from pitap.wire.wiring import is_pitap_proxy, unwired


class Network:
    def __init__(self, environ: Mapping[str, str] | None = None) -> None:
        # In a shell that `pitap env` has wired, what counts is what the user had before.
        self.environ = unwired(os.environ if environ is None else environ)
        url = self._proxy_url()
        self.proxy = None if not url or is_pitap_proxy(url) else _parse_proxy(url)
        self._no_proxy = self._variable("no_proxy")
        extra = self.environ.get("SSL_CERT_FILE")
        self.extra_roots = Path(extra) if extra else None

    def _proxy_url(self) -> str:
        """The proxy that pi would use without pitap."""
        if "https_proxy" in self.environ or "HTTPS_PROXY" in self.environ:
            return self._variable("https_proxy")
        return pi_proxy_setting() or self._variable("http_proxy")

    def _variable(self, name: str) -> str:
        return (self.environ.get(name) or self.environ.get(name.upper()) or "").strip()

    @property
    def proxy_name(self) -> str | None:
        """The company proxy without its password."""
        return "{}:{}".format(*proxy_address(self.proxy)) if self.proxy else None

    def proxy_for(self, host: str, port: int = 443) -> SplitResult | None:
        # Many tools write `*.example.com` for what urllib calls `.example.com`.
        exempt = {"no": self._no_proxy.replace("*.", ".")}
        bypass = urllib.request.proxy_bypass_environment(f"{host}:{port}", exempt)  # type: ignore[attr-defined]
        return None if bypass else self.proxy

    def roots(self) -> bytes:
        """certifi's roots and the user's, as PEM."""
        try:
            extra = self.extra_roots.read_bytes() if self.extra_roots else b""
        except OSError as error:
            raise PitapError(f"Cannot read SSL_CERT_FILE {self.extra_roots}: {error.strerror}.") from None
        return Path(certifi.where()).read_bytes() + b"\n" + extra

    @functools.cached_property
    def ssl_context(self) -> ssl.SSLContext:
        """Takes some 30 ms the first time: in the daemon, get it in a thread."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self.roots().decode("ascii", "ignore"))
        return context


def proxy_authorization(proxy: SplitResult) -> str | None:
    if proxy.username is None:
        return None
    secret = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return f"Basic {base64.b64encode(secret.encode()).decode()}"


def proxy_address(proxy: SplitResult) -> tuple[str, int]:
    return proxy.hostname or "", proxy.port or (443 if proxy.scheme == "https" else 80)


def _parse_proxy(url: str) -> SplitResult:
    # The URL may hold a password, so no message quotes it.
    try:
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme in ("http", "https") and all(proxy_address(proxy)):
            return proxy
    except ValueError:
        pass
    raise PitapError(
        "HTTPS_PROXY (or else pi's httpProxy, or HTTP_PROXY) must look like http://host:port "
        "or https://user:password@host:port."
    )
