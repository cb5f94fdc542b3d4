"""The parts of `pitap status` that belong to no feature."""
