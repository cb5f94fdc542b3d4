"""Puts pi's turns on their sessions' sockets."""

from functools import partial

from pitap.app.hub import Hub
from pitap.features.socket.from_sse import SseCarrier
from pitap.features.socket.from_websocket import carry_socket
from pitap.features.socket.prewarm import Prewarm


def start(hub: Hub) -> None:
    hub.hooks.reroute.add(hub.service(SseCarrier).reroute)
    hub.hooks.reroute_socket.add(partial(carry_socket, hub))
    hub.hooks.pi_attached.connect(lambda pi: pi.part(Prewarm))
