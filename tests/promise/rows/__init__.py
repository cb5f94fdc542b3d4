"""The table's rows. Every module here is found by its name."""
