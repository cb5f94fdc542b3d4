"""Banked reset credits: listing them, and redeeming them by hand or automatically. Needs quota."""
