"""Chooses the layers of a connection, for the `next_layer` hook.

mitmproxy's own choice goes by patterns that also match the TLS name, and it cannot pick pitap's subclasses.
"""

from mitmproxy.net.tls import starts_like_tls_record
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.layers.http import HTTPMode, HttpStream

from pitap.proxy.mitm.handler import Handler
from pitap.proxy.mitm.http import DialledHttpLayer

type Choice = layer.NextLayer


def opens_proxy_connection(choice: Choice) -> bool:
    """Whether a client has just begun to talk plain HTTP to the proxy."""
    context = choice.context
    if context.client.id not in Handler.by_client or starts_like_tls_record(choice.data_client()):
        return False
    return isinstance(context.layers[-1], layers.modes.HttpProxy)


def follows_connect(choice: Choice) -> bool:
    """Whether the layer being chosen is the first one inside a CONNECT."""
    context = choice.context
    return context.client.id in Handler.by_client and isinstance(context.layers[-1], HttpStream)


def read_proxy_requests(choice: Choice) -> None:
    choice.layer = DialledHttpLayer(choice.context, HTTPMode.regular)


def tunnel(choice: Choice) -> None:
    """Pass the bytes on unread."""
    choice.layer = layers.TCPLayer(choice.context, ignore=True)


def intercept(choice: Choice) -> None:
    """End the client's TLS here, and read the HTTP inside. The dialer makes the TLS to the server."""
    context = choice.context
    context.server.tls = True
    decrypted = layers.ClientTLSLayer(context)
    decrypted.child_layer = DialledHttpLayer(context, HTTPMode.transparent)
    choice.layer = decrypted


def speaks_tls(choice: Choice) -> bool:
    """Whether the client has begun a TLS handshake. HTTP cannot begin with that record's first byte."""
    return bool(choice.data_client().startswith(b"\x16"))


def read_plain_http(choice: Choice) -> None:
    """Read the HTTP that a client sends through a CONNECT with no TLS."""
    choice.layer = DialledHttpLayer(choice.context, HTTPMode.transparent)
