"""The `view_image` tool, which shows a model a picture."""
