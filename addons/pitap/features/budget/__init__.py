"""The user's own limits on spending. Needs quota."""
