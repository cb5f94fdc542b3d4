"""The addons that decide which connections are read, and that end the client's TLS for those."""

from pathlib import Path

from mitmproxy import http, tls
from OpenSSL import SSL

from pitap.app.hub import Hub
from pitap.proxy.access import AccessControl
from pitap.proxy.mitm import layers
from pitap.wire import hosts


class Interception:
    """Intercepts OpenAI's hosts and pitap's own, by the exact host of the CONNECT, and tunnels the rest."""

    def __init__(self, hub: Hub, access: AccessControl) -> None:
        self._hub = hub
        self._access = access

    def next_layer(self, choice: layers.Choice) -> None:
        if choice.layer:
            return
        if layers.opens_proxy_connection(choice):
            layers.read_proxy_requests(choice)
            return
        admission = self._access.admission(choice.context.client)
        address = choice.context.server.address
        if not (admission and address and layers.follows_connect(choice)):
            return
        host = address[0].lower()
        if address[1] == 443 and self._intercepts(host):
            admission.host = host
            layers.intercept(choice)
        else:
            layers.tunnel(choice)

    def _intercepts(self, host: str) -> bool:
        if host in self._hub.settings.get().proxy.pass_through:
            return False
        if host == hosts.LOCAL_HOST:
            return self._hub.daemon is not None
        return hosts.is_openai_host(host)

    def tls_failed_client(self, data: tls.TlsData) -> None:
        if "certificate" in (data.conn.error or "") or "unknown ca" in (data.conn.error or ""):
            message = "A client does not trust pitap's certificate. Start it with `pitap run`, or anew."
            self._hub.faults.report("certificate", message)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        """Point a request for pitap's own host at the control API."""
        admission = self._access.admission(flow.client_conn)
        daemon = self._hub.daemon
        if flow.response or not (daemon and admission and admission.host == hosts.LOCAL_HOST):
            return
        request = flow.request
        request.scheme = "http"
        request.host = "127.0.0.1"
        request.port = daemon.control_port
        request.host_header = hosts.LOCAL_HOST
        request.stream = True

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        # mitmproxy would hold an answer back until its end. The type is no guide: SSE can come without one.
        response = flow.response
        if response and response.status_code != 101 and not response.stream:
            response.stream = True


class LeafCertificate:
    """Shows clients the daemon's one certificate. mitmproxy's `TlsConfig` would make a CA of its own."""

    def __init__(self, leaf: Path) -> None:
        self._context = SSL.Context(SSL.TLS_SERVER_METHOD)
        self._context.set_min_proto_version(SSL.TLS1_2_VERSION)
        self._context.use_certificate_chain_file(leaf)
        self._context.use_privatekey_file(leaf)
        self._context.set_alpn_select_callback(_choose_http1)

    def tls_start_client(self, data: tls.TlsData) -> None:
        data.ssl_conn = SSL.Connection(self._context)
        data.ssl_conn.set_accept_state()


def _choose_http1(_connection: SSL.Connection, offered: list[bytes]) -> bytes:
    """HTTP/2 in mitmproxy has no back-pressure, and loses an answer in flight to a graceful GOAWAY."""
    if b"http/1.1" in offered:
        return b"http/1.1"
    return SSL.NO_OVERLAPPING_PROTOCOLS  # type: ignore[return-value]
