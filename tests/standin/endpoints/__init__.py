"""One module per group of endpoints. Each is imported when a stand-in starts; see `routing.route`."""
