"""The mitmproxy addons. No other package imports mitmproxy."""
