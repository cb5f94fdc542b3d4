"""The way out that a program would take without pitap: its company proxy and the roots that it trusts."""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from pitap.wire.wiring import PROXY_VARIABLES, ROOT_VARIABLES, is_pitap_proxy

_LONGEST_UNPACKED = 2**18


@dataclass(frozen=True)
class Route:
    """Variables that take the place of the daemon's own. `Route()` is the daemon's own way out."""

    # A proxy's URL may hold a password.
    variables: frozenset[tuple[str, str]] = field(default=frozenset(), repr=False)
    # True for a program that is known to have no proxy, and would connect directly.
    may_go_direct: bool = False

    @classmethod
    def of(cls, environ: Mapping[str, str], pi_proxy: str | None) -> Route:
        """The route of a program that has these variables, and this `httpProxy` in pi's settings."""
        named = {name: environ[name] for name in (*PROXY_VARIABLES, *ROOT_VARIABLES) if name in environ}
        variables = {name: value for name, value in named.items() if not is_pitap_proxy(value)}
        for name in ("HTTPS_PROXY", "HTTP_PROXY"):
            if pi_proxy and variables.keys().isdisjoint((name, name.lower())):
                variables[name] = pi_proxy
        # Where pitap's own URL was set by hand, what it replaced is unknown.
        is_known = bool(environ) and named.keys() <= variables.keys()
        return cls(frozenset(variables.items()), is_known and not _names_proxy(variables))

    def over(self, own: Mapping[str, str]) -> dict[str, str]:
        """An environment with this route in place of its own. It keeps its proxy if the route names none."""
        variables = dict(self.variables)
        if _names_proxy(variables):
            return {name: value for name, value in own.items() if name not in PROXY_VARIABLES} | variables
        return dict(own) | {name: value for name, value in variables.items() if name in ROOT_VARIABLES}

    def for_plain_http(self) -> Route:
        """The route to an `http://` server, for which pi heeds HTTP_PROXY alone."""
        kept = {(name, value) for name, value in self.variables if name.upper() in ("HTTP_PROXY", "NO_PROXY")}
        return Route(frozenset({*kept, ("HTTPS_PROXY", "")}))

    def packed(self) -> str:
        """The route as text that a URL can hold. It is not encrypted."""
        document = json.dumps([sorted(self.variables), self.may_go_direct])
        return base64.urlsafe_b64encode(zlib.compress(document.encode())).decode().rstrip("=")

    @classmethod
    def unpack(cls, packed: str) -> Route:
        """The route that `packed` made this text from, or `Route()` for no text. Raises ValueError."""
        if not packed:
            return cls()
        inflater = zlib.decompressobj()
        try:
            compressed = base64.urlsafe_b64decode(packed + "==")
            pairs, may_go_direct = json.loads(inflater.decompress(compressed, _LONGEST_UNPACKED))
            variables = frozenset((str(name), str(value)) for name, value in pairs)
        except zlib.error, TypeError, RecursionError:
            raise ValueError("not a route") from None
        if inflater.unused_data or not inflater.eof:
            raise ValueError("not a whole route")
        return cls(variables, may_go_direct is True)


def _names_proxy(variables: Mapping[str, str]) -> bool:
    return any(name in PROXY_VARIABLES and name.lower() != "no_proxy" for name in variables)
