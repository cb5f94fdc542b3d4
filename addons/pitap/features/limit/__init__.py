"""Carries a pi run through a quota or budget limit: by waiting, a banked reset or the API key."""
