"""Work that starts with the proxy. Each module has `start(hub)`, which must return at once."""
