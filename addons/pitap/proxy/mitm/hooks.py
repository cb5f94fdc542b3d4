"""The arguments of public hooks whose types live among mitmproxy's layers."""

from mitmproxy.proxy.server_hooks import ServerConnectionHookData

__all__ = ["ServerConnectionHookData"]
