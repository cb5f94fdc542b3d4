"""The slash commands that belong to no feature. `pi/connection.py` loads them."""
