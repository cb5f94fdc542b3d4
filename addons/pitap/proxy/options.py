"""The fixed options of the embedded mitmproxy."""

from mitmproxy.options import Options

__all__ = ["Options"]
