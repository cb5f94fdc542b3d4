"""The control API's routes that belong to no feature. `daemon/api.py` lists them."""
