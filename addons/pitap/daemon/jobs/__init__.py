"""Background work that belongs to no feature. `daemon/serving.py` lists it."""
