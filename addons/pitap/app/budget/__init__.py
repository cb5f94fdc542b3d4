"""The user's own limits on spending. The rest of pitap reaches them only through hooks."""
