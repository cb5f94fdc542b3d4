"""State and logic shared by the proxy, the CLI and pi's slash commands."""
