"""What a user can ask for. The action `tier.show` is the function `show` in `tier.py`."""
