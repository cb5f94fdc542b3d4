"""The addon that decides which connections are read."""

from mitmproxy import http, tls

from pitap.app.hub import Hub
from pitap.proxy.access import AccessControl, Admission
from pitap.proxy.leaves import Leaves
from pitap.proxy.mitm import layers
from pitap.proxy.mitm.handler import handler_of
from pitap.util.bounded import remember
from pitap.wire import hosts

_REMEMBERED_LAUNCHES = 256


class Interception:
    """Reads OpenAI's hosts, pitap's own and named gateways, by a CONNECT's exact host. Tunnels the rest."""

    def __init__(self, hub: Hub, access: AccessControl) -> None:
        self._hub = hub
        self._access = access
        # The launches that refused a gateway's certificate, each with that gateway.
        self._distrusted: dict[tuple[str | None, str | None], bool] = {}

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
        server = hosts.authority(*address[:2])
        if address[1] == 443 and self._is_known_host(server):
            admission.host = server
            layers.intercept(choice)
        elif server in self._hub.settings.get().proxy.gateways:
            self._choose_for_gateway(choice, admission, server)
        else:
            layers.tunnel(choice)

    def _is_known_host(self, host: str) -> bool:
        if host in self._hub.settings.get().proxy.pass_through:
            return False
        if host == hosts.LOCAL_HOST:
            return self._hub.daemon is not None
        return hosts.is_openai_host(host)

    def _choose_for_gateway(self, choice: layers.Choice, admission: Admission, gateway: str) -> None:
        if not layers.speaks_tls(choice):
            admission.host = gateway
            admission.route = admission.route.for_plain_http()
            handler_of(choice.context.client).route = admission.route
            layers.read_plain_http(choice)
        elif self._can_show_certificate(admission, gateway):
            admission.host = gateway
            layers.intercept(choice)
        else:
            layers.tunnel(choice)

    def _can_show_certificate(self, admission: Admission, gateway: str) -> bool:
        if (admission.launch, gateway) in self._distrusted:
            return False
        # A stock mitmproxy makes its own.
        return not self._hub.daemon or self._hub.service(Leaves).covers(gateway)

    def tls_failed_client(self, data: tls.TlsData) -> None:
        error = data.conn.error or ""
        if "certificate" not in error and "unknown ca" not in error:
            return
        message = "A client does not trust pitap's certificate. Start it with `pitap run`, or anew."
        admission = self._access.admission(data.context.client)
        if admission and admission.launch and admission.host in self._hub.settings.get().proxy.gateways:
            # It worked until the gateway was named, and must go on working.
            remember(self._distrusted, (admission.launch, admission.host), True, _REMEMBERED_LAUNCHES)
            message = (
                f"A program that started before {admission.host} was named as a gateway gets no tier, "
                "ledger or budget there. Start it anew."
            )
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
