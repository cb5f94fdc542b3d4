"""The addon that decides who may use the proxy. On any doubt it refuses."""

import base64
import hmac
import ipaddress
import weakref
from dataclasses import dataclass, field
from pathlib import Path

from mitmproxy import connection, http

from pitap.proxy.mitm.handler import handler_of
from pitap.wire import hosts, wiring
from pitap.wire.routes import Route


@dataclass
class Admission:
    """What is known of a client's connection once it has been let in."""

    launch: str | None = None
    project: Path | None = None
    route: Route = field(default_factory=Route)
    # The intercepted host, if any. A gateway's has its port too.
    host: str | None = None


class AccessControl:
    """Admits local clients that know the password, if there is one. A stock mitmproxy has none."""

    def __init__(self, password: str | None) -> None:
        self._password = password
        self._admitted = weakref.WeakKeyDictionary[connection.Client, Admission]()

    def admission(self, client: connection.Client) -> Admission | None:
        return self._admitted.get(client)

    def intercepted(self, flow: http.HTTPFlow) -> Admission | None:
        """The admission, if this flow is a request to OpenAI or to a gateway."""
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
        host = hosts.host_of(admission.host)
        tls_name = (flow.client_conn.sni or host).lower()
        if hosts.authority_of(flow.request.host_header or "") != admission.host or tls_name != host:
            flow.response = _refusal(421, "The Host header and TLS name must be the host of the CONNECT.")

    def _admit(self, flow: http.HTTPFlow) -> Admission | None:
        # Refused until proven otherwise: mitmproxy lets a request through when a hook raises.
        earlier_response = flow.response
        flow.response = _refusal(407, "Use the proxy URL that `pitap env` prints.")
        flow.response.headers["Proxy-Authenticate"] = 'Basic realm="pitap"'
        try:
            admission = self._read_credentials(flow.request.headers.pop("Proxy-Authorization", ""))
        except ValueError:
            return None
        flow.response = earlier_response
        handler_of(flow.client_conn).route = admission.route
        return admission

    def _read_credentials(self, authorization: str) -> Admission:
        """Read a client's credentials. Raises ValueError unless they are from a URL that pitap made."""
        offered = base64.b64decode(authorization.partition(" ")[2]).decode(errors="replace")
        user, _, secret = offered.partition(":")
        launch, folder = wiring.parse_user(user)
        admission = Admission(launch)
        if folder and "\0" not in folder:
            admission.project = Path(folder)
        if self._password:
            password, packed_route = wiring.parse_password(secret)
            if not hmac.compare_digest(password.encode(), self._password.encode()):
                raise ValueError("wrong password")
            admission.route = Route.unpack(packed_route)
        return admission


def _refusal(status: int, text: str) -> http.Response:
    return http.Response.make(status, f"pitap: {text}\n", {"Content-Type": "text/plain"})
