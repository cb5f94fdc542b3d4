"""A module here adds slash commands and shortcuts. All load when the first pi attaches: keep them light."""
