"""The way out that a caller asks for: its company proxy and its further root."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pitap.wire.wiring import NETWORK_VARIABLES, is_pitap_proxy


@dataclass(frozen=True)
class Route:
    """Variables that take the place of this process's own. With none, a call goes the way that turns go."""

    # A proxy's URL may hold a password.
    proxies: frozenset[tuple[str, str]] = field(default=frozenset(), repr=False)
    roots: str | None = None

    @classmethod
    def of(cls, environ: Mapping[str, str], pi_proxy: str | None) -> Route:
        """The route of a caller that has these variables, and this `httpProxy` in pi's settings."""
        proxies = {
            name: value
            for name, value in environ.items()
            if _is_proxy_variable(name) and not is_pitap_proxy(value)
        }
        if pi_proxy and proxies.keys().isdisjoint(("HTTPS_PROXY", "https_proxy")):
            proxies["HTTPS_PROXY"] = pi_proxy
        if all(name.lower() == "no_proxy" for name in proxies):
            proxies = {}
        return cls(frozenset(proxies.items()), environ.get("SSL_CERT_FILE"))

    def over(self, own: Mapping[str, str]) -> dict[str, str]:
        """An environment with this route in place of its own."""
        environ = dict(own)
        if self.proxies:
            environ = {name: value for name, value in own.items() if not _is_proxy_variable(name)}
            environ.update(self.proxies)
        if self.roots:
            environ["SSL_CERT_FILE"] = self.roots
        return environ


def _is_proxy_variable(name: str) -> bool:
    return name in NETWORK_VARIABLES and name != "SSL_CERT_FILE"
