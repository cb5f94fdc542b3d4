"""mitmweb, on redacted copies of recent turns."""
