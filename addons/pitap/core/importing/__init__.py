"""Importing settings of the pi extensions that pitap replaces: the `rules`, and the `plan` they give."""
