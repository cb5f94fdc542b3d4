"""Moving over from the pi extensions that pitap replaces."""
