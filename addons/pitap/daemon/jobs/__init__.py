"""Background work that belongs to no feature. `daemon/run.py` lists it."""
