"""What Codex does on the wire and pi does not, as functions of a request and the settings."""
