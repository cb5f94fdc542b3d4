"""The addon that decides who may use the proxy. On any doubt it refuses."""

import base64
import hmac
import ipaddress
import weakref
from dataclasses import dataclass
from pathlib import Path

from mitmproxy import connection, http

from pitap.wire import hosts, wiring


@dataclass
class Admission:
    """What is known of a client's connection once it has been let in."""

    launch: str | None = None
    project: Path | None = None
    # The intercepted host, if any.
    host: str | None = None


class AccessControl:
    """Admits local clients that know the password, if there is one. A stock mitmproxy has none."""

    def __init__(self, password: str | None) -> None:
        self._password = password
        self._admitted = weakref.WeakKeyDictionary[connection.Client, Admission]()

    def admission(self, client: connection.Client) -> Admission | None:
        return self._admitted.get(client)

    def intercepted(self, flow: http.HTTPFlow) -> Admission | None:
        """The admission, if this flow is a request to OpenAI."""
        admission = self.admission(flow.client_conn)
        if admission and admission.host not in (None, hosts.LOCAL_HOST):
            return admission
        return None

    def client_connected(self, client: connection.Client) -> None:
        if not ipaddress.ip_address(client.peername[0].removeprefix("::ffff:")).is_loopback:
            client.error = "pitap serves this machine only"

    def http_connect(self, flow: http.HTTPFlow) -> None:
        admission = self._admit(flow)
        if admission:
            self._admitted[flow.client_conn] = admission

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        admission = self.admission(flow.client_conn)
        if not (admission and admission.host):
            # Plain HTTP: passed on, and never recorded.
            flow.request.stream = self._admit(flow) is not None
            return
        host_header = (flow.request.host_header or "").lower().removesuffix(":443")
        tls_name = (flow.client_conn.sni or admission.host).lower()
        if host_header != admission.host or tls_name != admission.host:
            flow.response = _refusal(421, "The Host header and TLS name must be the host of the CONNECT.")

    def _admit(self, flow: http.HTTPFlow) -> Admission | None:
        # Refused until proven otherwise: mitmproxy lets a request through when a hook raises.
        earlier_response = flow.response
        flow.response = _refusal(407, "Use the proxy URL that `pitap env` prints.")
        flow.response.headers["Proxy-Authenticate"] = 'Basic realm="pitap"'
        try:
            offered = base64.b64decode(flow.request.headers.pop("Proxy-Authorization", "").partition(" ")[2])
        except ValueError:
            return None
        user, _, password = offered.partition(b":")
        if self._password and not hmac.compare_digest(password, self._password.encode()):
            return None
        launch, folder = wiring.parse_user(user.decode(errors="replace"))
        flow.response = earlier_response
        if not folder or "\0" in folder:
            return Admission(launch)
        return Admission(launch, Path(folder))


def _refusal(status: int, text: str) -> http.Response:
    return http.Response.make(status, f"pitap: {text}\n", {"Content-Type": "text/plain"})
