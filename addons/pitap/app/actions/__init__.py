"""The actions that belong to no feature."""
