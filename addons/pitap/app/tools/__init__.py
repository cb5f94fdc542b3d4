"""The runtime of the tools, which are served over HTTP, the CLI, MCP and in pi."""
