"""The control API. Each module has ROUTES, a list of (path pattern, Endpoint subclass)."""
