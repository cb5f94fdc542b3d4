"""The services and views behind `stats`, `why`, `budget` and `top`."""
