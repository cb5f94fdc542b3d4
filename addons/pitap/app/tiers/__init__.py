"""Which service tier a request gets."""
