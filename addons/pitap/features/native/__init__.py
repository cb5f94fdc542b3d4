"""What Codex does on the wire and pi does not: hosted search, compaction, WebSocket and Lite."""
