"""The tools. A module or package here that has a `TOOL` is served over HTTP, the CLI, MCP and in pi.

Listing the tools imports each of them into the daemon, so none imports httpx, Pillow or rich at the top.
"""
