"""The reports that the daemon answers."""
