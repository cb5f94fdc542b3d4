"""Decides who may use the proxy, and which connections are intercepted. On any doubt it refuses."""

import base64
import hmac
import ipaddress
import ssl
import weakref
from dataclasses import dataclass
from pathlib import Path

from mitmproxy import connection, http, tls
from mitmproxy.proxy import layer

from pitap.app.hub import Hub
from pitap.core import wire, wiring
from pitap.proxy import patches
from pitap.proxy.tls import Tls


@dataclass
class Admission:
    """What is known of a client's connection once it has been let in."""

    launch: str | None = None
    project: Path | None = None
    # The intercepted host, if any.
    host: str | None = None


class Gate:
    def __init__(self, hub: Hub, password: str | None, certificate: ssl.SSLContext | None) -> None:
        """Under mitmweb there is no password, and mitmproxy's own CA signs."""
        self._hub = hub
        self._password = password
        self._certificate = certificate
        self._admitted = weakref.WeakKeyDictionary[connection.Client, Admission]()

    def intercepted(self, flow: http.HTTPFlow) -> Admission | None:
        """The admission, if this flow is a request to OpenAI that has not been refused."""
        admission = self._admitted.get(flow.client_conn)
        return admission if admission and admission.host not in (None, wire.LOCAL_HOST) else None

    def client_connected(self, client: connection.Client) -> None:
        if not ipaddress.ip_address(client.peername[0].removeprefix("::ffff:")).is_loopback:
            client.error = "pitap serves this machine only"

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if admission := self._admit(flow):
            self._admitted[flow.client_conn] = admission

    def _admit(self, flow: http.HTTPFlow) -> Admission | None:
        # Refused until proven otherwise: mitmproxy lets a request through when a hook raises.
        earlier = flow.response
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
        flow.response = earlier
        return Admission(launch, Path(folder) if folder and "\0" not in folder else None)

    def next_layer(self, choice: layer.NextLayer) -> None:
        context = choice.context
        admission = self._admitted.get(context.client)
        if not (admission and context.server.address and patches.follows_connect(context)):
            return
        host, port = context.server.address[0].lower(), context.server.address[1]
        ours = wire.is_openai_host(host) or (host == wire.LOCAL_HOST and self._hub.daemon is not None)
        if ours and port == 443 and host not in self._hub.settings.get().proxy.pass_through:
            admission.host = host
            choice.layer = patches.interception(context)
        else:
            choice.layer = patches.tunnel(context)

    def tls_start_client(self, data: tls.TlsData) -> None:
        if self._certificate:
            handler = patches.handler_of(data.context.client)
            data.ssl_conn = handler.client_tls = Tls(self._certificate)  # type: ignore[assignment]
            handler.skip_connect_layers(data.context)

    def tls_failed_client(self, data: tls.TlsData) -> None:
        if "UNKNOWN_CA" in (data.conn.error or "") or "CERTIFICATE" in (data.conn.error or ""):
            message = "A client does not trust pitap's certificate. Start it with `pitap run`, or anew."
            self._hub.faults.report("certificate", message)

    def tls_start_server(self, data: tls.TlsData) -> None:
        patches.handler_of(data.context.client).adopt_tls(data)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request, admission = flow.request, self._admitted.get(flow.client_conn)
        if not (admission and admission.host):
            # Plain HTTP: passed on, and never recorded.
            request.stream = self._admit(flow) is not None
            return
        named = (request.host_header or "").lower().removesuffix(":443")
        if named != admission.host or (flow.client_conn.sni or named).lower() != named:
            flow.response = _refusal(421, "The Host header and TLS name must be the host of the CONNECT.")
        elif admission.host == wire.LOCAL_HOST and self._hub.daemon:
            request.scheme, request.host, request.port = "http", "127.0.0.1", self._hub.daemon.control_port
            request.host_header = wire.LOCAL_HOST
            request.stream = True
        else:
            patches.handler_of(flow.client_conn).drop_stale_links()

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        # mitmproxy would hold an answer back until its end. The type is no guide: SSE can come without one.
        if flow.response and flow.response.status_code != 101:
            flow.response.stream = True


def _refusal(status: int, text: str) -> http.Response:
    return http.Response.make(status, f"pitap: {text}\n", {"Content-Type": "text/plain"})
