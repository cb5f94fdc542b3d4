"""Starting pi, and what pitap does inside it."""
